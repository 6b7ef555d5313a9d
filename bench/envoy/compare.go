// Package envoy sets Weir beside envoyproxy/ratelimit, both on Redis. [Compare]
// measures them, and the package's tests hold their answers equal.
package envoy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Config says what to run, and how much. Zero numbers take their defaults.
type Config struct {
	Programs
	Callers  int // 64
	Rounds   int // 5
	Requests int // in a round: 20,000
}

// Result is one server's figures for one kind of request, over all rounds.
type Result struct {
	Server      string // Weir or Upstream
	Protocol    string // "gRPC" or "JSON"
	Descriptors int
	// ServerCPU and RedisCPU are the user and system time for one request.
	ServerCPU, RedisCPU time.Duration
	Rate                float64 // requests a second
	P99                 time.Duration
}

// CPU returns what one request costs the server and Redis together.
func (r Result) CPU() time.Duration { return r.ServerCPU + r.RedisCPU }

// Compare loads both servers over gRPC and JSON, with 1 and 3 descriptors, in
// rounds that take turns. The results come in pairs, Weir's first. It fails
// unless every request was allowed and every hit is in the server's counters.
func Compare(ctx context.Context, c Config) ([]Result, error) {
	c.Callers, c.Rounds, c.Requests = cmp.Or(c.Callers, 64), cmp.Or(c.Rounds, 5), cmp.Or(c.Requests, 20_000)
	dir, err := os.MkdirTemp("", "weir-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "bench.yaml"), []byte(rules), 0o600); err != nil {
		return nil, err
	}
	var servers []*server
	for _, name := range []string{Weir, Upstream} {
		s, err := start(ctx, c.Programs, name, dir, false)
		if err != nil {
			return nil, err
		}
		defer s.stop()
		servers = append(servers, s)
	}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: c.Callers}}
	defer client.CloseIdleConnections()
	trials := newTrials(servers, client)
	for round := range c.Rounds + 1 {
		for i := range trials {
			t := trials[i^(round%2)] // each server goes first in every other round
			if err := t.run(ctx, c, round == 0); err != nil {
				return nil, fmt.Errorf("%s over %s: %w", t.Server, t.Protocol, err)
			}
		}
	}
	for _, s := range servers {
		if err := verify(ctx, s, trials); err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
	}
	var results []Result
	for _, t := range trials {
		results = append(results, t.result())
	}
	return results, nil
}

// trial gathers one Result. Its CPU times are totals until the end.
type trial struct {
	Result
	server  *server
	send    sender
	hits    int
	elapsed time.Duration
	took    []time.Duration
}

func newTrials(servers []*server, client *http.Client) (trials []*trial) {
	workloads := []*workload{newWorkload(1), newWorkload(3)}
	for _, protocol := range []string{"gRPC", "JSON"} {
		for _, w := range workloads {
			for _, s := range servers {
				t := &trial{Result: Result{Server: s.name, Protocol: protocol, Descriptors: w.descriptors}, server: s, send: w.overGRPC(s)}
				if protocol == "JSON" {
					t.send = w.overJSON(s, client)
				}
				trials = append(trials, t)
			}
		}
	}
	return trials
}

func (t *trial) run(ctx context.Context, c Config, warmUp bool) error {
	n := c.Requests
	if warmUp {
		n = min(n, clients)
	}
	serverBefore, redisBefore, errBefore := t.server.cpu()
	started := time.Now()
	took, err := drive(ctx, t.send, c.Callers, n)
	elapsed := time.Since(started)
	serverAfter, redisAfter, errAfter := t.server.cpu()
	if t.hits += n * t.Descriptors; !warmUp {
		t.ServerCPU += serverAfter - serverBefore
		t.RedisCPU += redisAfter - redisBefore
		t.elapsed, t.took = t.elapsed+elapsed, append(t.took, took...)
	}
	return errors.Join(err, errBefore, errAfter)
}

func (s *server) cpu() (service, redis time.Duration, err error) {
	if service, err = cpu(s.service); err == nil {
		redis, err = cpu(s.redis)
	}
	return service, redis, err
}

func (t *trial) result() Result {
	r, n := t.Result, len(t.took)
	slices.Sort(t.took)
	r.ServerCPU, r.RedisCPU = r.ServerCPU/time.Duration(n), r.RedisCPU/time.Duration(n)
	r.Rate, r.P99 = float64(n)/t.elapsed.Seconds(), t.took[n*99/100]
	return r
}

func verify(ctx context.Context, s *server, trials []*trial) error {
	sent := 0
	for _, t := range trials {
		if t.server == s {
			sent += t.hits
		}
	}
	counted, err := s.counted(ctx)
	if err == nil && counted != sent {
		err = fmt.Errorf("%d hits were sent, but %d were counted", sent, counted)
	}
	return err
}
