package envoy

import (
	"flag"
	"runtime"
	"testing"
	"time"

	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/internal/weirtest"
)

var requests = flag.Int("requests", 500, "requests in each round of TestCompare")

func programs(t *testing.T) Programs {
	return Programs{Weir: weirtest.Binary(t), Upstream: testbed.Program(t, "service_cmd"), Redis: testbed.Program(t, "redis-server")}
}

func TestCompare(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("CPU times come from /proc")
	}
	results, err := Compare(t.Context(), Config{Programs: programs(t), Rounds: 2, Requests: *requests})
	if err != nil {
		t.Fatal(err)
	}
	if len(results) != 8 {
		t.Fatalf("%d results, want 8", len(results))
	}
	var cpu time.Duration // rounds this short may not see a clock tick each
	for i, r := range results {
		cpu += r.CPU()
		t.Logf("%+v", r)
		if r.Server != []string{Weir, Upstream}[i%2] || r.Rate <= 0 || r.P99 <= 0 {
			t.Errorf("result %d is out of order or incomplete", i)
		}
	}
	if cpu <= 0 {
		t.Error("no CPU time was measured")
	}
}
