// Outbound is an HTTP client that waits its turn, so as to stay within someone
// else's limit of two requests a second. Give it some URLs:
//
//	go run ./examples/outbound http://127.0.0.1:3000/ http://127.0.0.1:3000/search
package main

import (
	"log"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir"
)

// pace has a burst of 1, which spaces requests evenly.
var pace = weir.Limit{Count: 2, Per: time.Second, Burst: 1}

// pacedTransport gives each host its own limit. With a limiter on Redis, all
// copies of the program share it.
type pacedTransport struct {
	limiter *weir.Limiter
	next    http.RoundTripper
}

// RoundTrip fails at once if the request's turn would come after its deadline.
func (t pacedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := t.limiter.Wait(r.Context(), strings.ToLower(r.URL.Hostname())); err != nil {
		if r.Body != nil {
			_ = r.Body.Close() // a RoundTripper must, even on failure
		}
		return nil, err
	}
	return t.next.RoundTrip(r)
}

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: outbound URL...")
	}
	limiter, err := weir.New("outbound", pace)
	if err != nil {
		log.Fatal(err)
	}
	client := &http.Client{Transport: pacedTransport{limiter, http.DefaultTransport}, Timeout: time.Minute}

	log.SetFlags(log.Lmicroseconds)
	var requests sync.WaitGroup
	for _, url := range os.Args[1:] {
		requests.Go(func() {
			resp, err := client.Get(url)
			if err != nil {
				log.Print(err)
				return
			}
			defer resp.Body.Close()
			log.Println(resp.StatusCode, url)
		})
	}
	requests.Wait()
}
