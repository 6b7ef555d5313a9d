package envoy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

type entry = common.RateLimitDescriptor_Entry

const (
	clients = 10_000
	// The limit is never reached and its window is long, so that every hit is
	// written, and can be counted afterwards.
	limit = 1_000_000_000
	rules = `domain: bench
descriptors:
  - key: remote_address
    rate_limit: &limit {unit: year, requests_per_unit: 1000000000}
  - key: api_key
    rate_limit: *limit
  - key: route
    value: search
    descriptors:
      - key: user
        rate_limit: *limit
`
)

// descriptorsOf returns a client's three descriptors.
func descriptorsOf(client int) []*common.RateLimitDescriptor {
	return []*common.RateLimitDescriptor{
		{Entries: []*entry{{Key: "remote_address", Value: fmt.Sprintf("10.0.%d.%d", client>>8, client&255)}}},
		{Entries: []*entry{{Key: "api_key", Value: fmt.Sprintf("key-%020d", client)}}},
		{Entries: []*entry{{Key: "route", Value: "search"}, {Key: "user", Value: strconv.Itoa(client)}}},
	}
}

// workload is one request for each client, ready to send.
type workload struct {
	descriptors int
	messages    []*pb.RateLimitRequest
	bodies      [][]byte
}

func newWorkload(descriptors int) *workload {
	w := &workload{descriptors: descriptors}
	for client := range clients {
		req := &pb.RateLimitRequest{Domain: "bench", Descriptors: descriptorsOf(client)[:descriptors]}
		body, _ := protojson.Marshal(req) // its strings are ASCII
		w.messages, w.bodies = append(w.messages, req), append(w.bodies, body)
	}
	return w
}

// A sender makes one client's request, and fails unless it was allowed.
type sender func(ctx context.Context, client int) error

func (w *workload) overGRPC(s *server) sender {
	return func(ctx context.Context, client int) error {
		resp, err := s.ShouldRateLimit(ctx, w.messages[client])
		if err == nil && (resp.GetOverallCode() != pb.RateLimitResponse_OK || len(resp.GetStatuses()) != w.descriptors) {
			err = fmt.Errorf("unexpected answer %v", resp)
		}
		return err
	}
}

func (w *workload) overJSON(s *server, c *http.Client) sender {
	url := "http://" + s.httpAddr + "/json"
	return func(ctx context.Context, client int) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(w.bodies[client]))
		if err != nil {
			return err
		}
		resp, err := c.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		if err == nil && (resp.StatusCode != http.StatusOK || bytes.Count(body, []byte("limitRemaining")) != w.descriptors) {
			err = fmt.Errorf("unexpected answer %s: %s", resp.Status, body)
		}
		return err
	}
}

// drive makes n requests from so many callers, and returns how long each took.
func drive(ctx context.Context, send sender, callers, n int) ([]time.Duration, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var (
		took = make([]time.Duration, n)
		next atomic.Int64
		wg   sync.WaitGroup
	)
	for range callers {
		wg.Go(func() {
			for i := int(next.Add(1) - 1); i < n && ctx.Err() == nil; i = int(next.Add(1) - 1) {
				started := time.Now()
				if err := send(ctx, i%clients); err != nil {
					fail(err)
				}
				took[i] = time.Since(started)
			}
		})
	}
	wg.Wait()
	return took, context.Cause(ctx)
}

// counted returns the sum of all clients' counters.
func (s *server) counted(ctx context.Context) (total int, err error) {
	var all []*common.RateLimitDescriptor
	for client := range clients {
		for _, d := range descriptorsOf(client) {
			d.HitsAddend = wrapperspb.UInt64(0)
			all = append(all, d)
		}
	}
	for some := range slices.Chunk(all, 100) {
		resp, err := s.ShouldRateLimit(ctx, &pb.RateLimitRequest{Domain: "bench", Descriptors: some})
		if err != nil {
			return 0, err
		}
		for _, status := range resp.GetStatuses() {
			if status.GetCurrentLimit() == nil {
				return 0, errors.New("a descriptor matched no limit")
			}
			total += limit - int(status.GetLimitRemaining())
		}
	}
	return total, nil
}
