package policy

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"go.uber.org/goleak"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testbed"
)

func oneRule(fields string) string { return "rules: [{name: r, " + fields + "}]" }

// load makes a policy of one rule, in a file.
func load(t *testing.T, fields string, opts ...Option) *Policy {
	path := filepath.Join(t.TempDir(), "weir.yaml")
	write(t, path, oneRule(fields))
	p, err := Load(path, append([]Option{quiet, WithClock(new(testbed.Clock).Now)}, opts...)...)
	must(t, err)
	return p
}

func reload(t *testing.T, p *Policy, fields string) error {
	write(t, p.path, oneRule(fields))
	return p.Reload()
}

func TestReloadKeepsUse(t *testing.T) {
	var outcomes []bool
	p := load(t, "limit: 5/min", DecisionsOnly(), OnReload(func(err error) { outcomes = append(outcomes, err == nil) }))
	must(t, reload(t, p, "limit: 10/min"))
	equal(t, "raised", passes(p, 7, "GET /"), 7)
	must(t, reload(t, p, "limit: 5/min"))
	equal(t, "lowered", passes(p, 1, "GET /"), 0)
	for _, bad := range []string{"limit: 100/mni", "limit: 100/min, count_status: 401"} {
		equal(t, bad+" loads", reload(t, p, bad) == nil, false)
		equal(t, "after "+bad, passes(p, 1, "GET /"), 0)
	}
	must(t, reload(t, p, "limit: 10/min"))
	equal(t, "raised again", passes(p, 9, "GET /"), 3)
	equal(t, "reports", fmt.Sprint(outcomes), "[true true false false true]")
}

func TestReloadLogsFreshStarts(t *testing.T) {
	const was = "limit: 5/min, key: query:k, overrides: {SECRET: 9/min}"
	for fields, want := range map[string]string{
		"limit: 6/min, key: query:k, burst: 2, lockout: 1h":  "",
		"limit: 5/hour, key: query:k":                        "algorithm or period",
		"limit: 5/min, key: query:k, algorithm: sliding_log": "algorithm or period",
		"limit: 5/min": "key changed",
		"limit: 5/min, key: query:k, reveal: true":                                  "key changed",
		"limit: 5/min, key: query:k, overrides: {SECRET: 9/s}":                      "overridden key",
		"limit: 5/min, key: query:k, plans: {from: 'header:P', limits: {pro: 1/s}}": "for a plan",
	} {
		var log strings.Builder
		must(t, reload(t, load(t, was, WithLogger(slog.New(slog.NewTextHandler(&log, nil)))), fields))
		got := log.String()
		if strings.Contains(got, "afresh") != (want != "") || !strings.Contains(got, want) || strings.Contains(got, "SECRET") {
			t.Errorf("%s: want %q in the log:\n%s", fields, want, got)
		}
	}
}

func TestWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := load(t, "limit: 1/min")
		write(t, p.path, oneRule("limit: 2/min")) // before Watch begins
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go p.Watch(ctx)
		inForce := func(want string) {
			t.Helper()
			time.Sleep(time.Second) // leaves the other second for loading
			synctest.Wait()
			equal(t, "limit", p.Rule("r").Limit().String(), want)
		}
		inForce("2/min")
		must(t, os.Remove(p.path))
		inForce("2/min")
		write(t, p.path, "")
		inForce("2/min")
		write(t, p.path, oneRule("limit: 3/min"))
		inForce("3/min")
	})
}

func TestReloadUnderLoad(t *testing.T) {
	eachStore(t, func(t *testing.T, store weir.Store) {
		var made, seen, sent, allowed, denied atomic.Int64
		p := load(t, "limit: 50/hour", WithStore(store), WithObserver(func(string) func(weir.Event) {
			made.Add(1)
			return func(weir.Event) { seen.Add(1) }
		}))
		first, h := weak.Make(p.current.Load()), p.Middleware(nothing)
		defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var clients sync.WaitGroup
		for range 4 {
			clients.Go(func() {
				for ; ctx.Err() == nil; sent.Add(1) {
					switch serve(h, newRequest("GET /")).Code {
					case http.StatusOK:
						allowed.Add(1)
					case http.StatusTooManyRequests:
						denied.Add(1)
					}
					runtime.Gosched()
				}
			})
		}
		for i := range int64(100) {
			must(t, reload(t, p, fmt.Sprintf("limit: 50/hour, overrides: {10.0.0.%d: 1/s}", i)))
			for sent.Load() < 5*i {
				runtime.Gosched()
			}
		}
		stop()
		clients.Wait()
		equal(t, "allowed", allowed.Load(), 50)
		equal(t, "denied", denied.Load(), sent.Load()-50)
		equal(t, "observers", made.Load(), 1)
		equal(t, "observed", seen.Load(), sent.Load())
		runtime.GC()
		equal(t, "the first rules are freed", first.Value() == nil, true)
		runtime.KeepAlive(p)
	})
}
