package envoy

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/internal/weirtest"
)

const callers = 64

// Result is one server's figures for one kind of request.
type Result struct {
	CPU time.Duration // of the server and Redis together, for one request
	P99 time.Duration
}

// Trial starts Weir or Upstream and, once it is warm, times n requests over
// "gRPC" or "JSON". It fails t unless every request was allowed and every hit
// is in the server's counters. It needs Linux.
func Trial(t testing.TB, name, protocol string, descriptors, n int) Result {
	s, w := start(t, name, filepath.Dir(weirtest.File(t, "bench.yaml", rules)), false), newWorkload(descriptors)
	send := w.overGRPC(s)
	if protocol == "JSON" {
		client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: callers}}
		defer client.CloseIdleConnections()
		send = w.overJSON(s, client)
	}
	_, err := drive(t.Context(), send, callers, clients)
	must(t, err)
	before := cpu(t, s.service) + cpu(t, s.redis.Process)
	took, err := drive(t.Context(), send, callers, n)
	must(t, err)
	used := cpu(t, s.service) + cpu(t, s.redis.Process) - before

	counted, err := s.counted(t.Context())
	if must(t, err); counted != (clients+n)*descriptors {
		t.Fatalf("%s counted %d of %d hits", name, counted, (clients+n)*descriptors)
	}
	slices.Sort(took)
	return Result{used / time.Duration(n), took[n*99/100]}
}

// cpu returns the user and system time that a process has used.
func cpu(t testing.TB, p *testbed.Process) time.Duration {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Cmd.Process.Pid))
	must(t, err)
	// The name, in parentheses, may hold spaces. The times are fields 14 and 15.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	var user, system time.Duration
	_, err = fmt.Sscan(fields[11]+" "+fields[12], &user, &system)
	must(t, err)
	const tick = 10 * time.Millisecond // USER_HZ is 100
	return (user + system) * tick
}
