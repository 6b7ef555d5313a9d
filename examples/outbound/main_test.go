package main

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir"
)

// arrivals is a transport that notes when each request was sent.
type arrivals chan time.Time

func (a arrivals) RoundTrip(*http.Request) (*http.Response, error) {
	a <- time.Now()
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func TestRequestsWaitTheirTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter, err := weir.New("outbound", pace, weir.WithClock(time.Now))
		if err != nil {
			t.Fatal(err)
		}
		start, sent := time.Now(), make(arrivals, 10)
		client := &http.Client{Transport: pacedTransport{limiter, sent}}
		var requests sync.WaitGroup
		for _, host := range []string{"a.example", "A.example", "a.example:80", "a.example", "b.example"} {
			requests.Go(func() {
				if _, err := client.Get("http://" + host); err != nil {
					t.Error(err)
				}
			})
		}
		requests.Wait()

		client.Timeout = 100 * time.Millisecond
		if _, err := client.Get("http://a.example"); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != 1500*time.Millisecond {
			t.Errorf("a request in a hurry got %v after %s", err, time.Since(start))
		}
		close(sent)
		var got []int64
		for at := range sent {
			got = append(got, at.Sub(start).Milliseconds())
		}
		if want := []int64{0, 0, 500, 1000, 1500}; !slices.Equal(got, want) {
			t.Errorf("sent at %v ms, want %v", got, want)
		}
	})
}
