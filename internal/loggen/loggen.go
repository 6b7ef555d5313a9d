// Package loggen makes up access logs, for tests and benchmarks.
package loggen

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"time"
)

const (
	clients   = 50_000
	perSecond = 200
	flooders  = 5
)

// FloodPath is what a few clients hammer.
const FloodPath = "/login"

var (
	start  = time.Date(2025, time.March, 3, 0, 0, 0, 0, time.UTC)
	agents = []string{
		"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/133.0.0.0 Safari/537.36",
		"Mozilla/5.0 (iPhone; CPU iPhone OS 18_3 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.3 Mobile/15E148 Safari/604.1",
		"Mozilla/5.0 (X11; Linux x86_64; rv:135.0) Gecko/20100101 Firefox/135.0",
		"Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/133.0.0.0 Mobile Safari/537.36",
		"okhttp/4.12.0",
	}
	referers = []string{"-", "https://shop.example.com/", "https://shop.example.com/search?q=garden+hose"}
	requests = []string{
		"GET /?from=%d", "GET /products/%d", "GET /products/%d", "GET /static/img/%d.webp", "GET /static/app.js?v=%d",
		"GET /api/items?page=%d&sort=price", "GET /search?q=part+%d", "POST /api/cart/%d",
	}
	statuses = []int{200, 200, 200, 200, 200, 200, 304, 304, 301, 404}
)

// Write writes n lines in combined format; the same seed gives the same lines.
// They are a shop's traffic at 200 requests a second, from 50,000 clients of
// Zipf-distributed appetite, one in 16 on IPv6. One line in 50 is a failed
// login from one of five more, and one in 20 is up to 3 s out of order.
func Write(w io.Writer, n int, seed uint64) error {
	random := rand.New(rand.NewPCG(seed, 0))
	appetite := rand.NewZipf(random, 1.1, 50, clients-1)
	out := bufio.NewWriterSize(w, 64<<10)
	var request, address, stamp []byte
	for i := range n {
		client, status := int(appetite.Uint64()), statuses[random.IntN(len(statuses))]
		request = fmt.Appendf(request[:0], requests[random.IntN(len(requests))], random.IntN(20_000))
		if random.IntN(50) == 0 {
			client, status = clients+1+random.IntN(flooders), 401
			request = append(request[:0], "POST "+FloodPath...)
		}
		if client%16 == 15 {
			address = fmt.Appendf(address[:0], "2001:db8:%x::1", client)
		} else {
			address = fmt.Appendf(address[:0], "198.18.%d.%d", client>>8, client&0xff)
		}
		second := i / perSecond
		if random.IntN(20) == 0 {
			second -= 1 + random.IntN(3)
		}
		stamp = start.Add(time.Duration(second)*time.Second).AppendFormat(stamp[:0], "02/Jan/2006:15:04:05 -0700")
		if _, err := fmt.Fprintf(out, "%s - - [%s] \"%s HTTP/1.1\" %d %d \"%s\" \"%s\"\n", address, stamp, request,
			status, 200+random.IntN(40_000), referers[random.IntN(len(referers))], agents[client%len(agents)]); err != nil {
			return err
		}
	}
	return out.Flush()
}
