package redisstore_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/clock"
	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/internal/txn"
	"github.com/weir/weir/redisstore"
)

const childVariable = "WEIR_TEST_CHILD_STORE"

// skewed is a store as seen from a host whose system clock is wrong.
type skewed struct {
	weir.Store
	by time.Duration
}

func (s skewed) Do(ctx context.Context, op txn.Op, entries []txn.Entry) error {
	for i := range entries {
		entries[i].Now = clock.Now() + s.by.Microseconds()
	}
	return s.Store.Do(ctx, op, entries)
}

var sharedLimits = []weir.Limit{
	quota(100),
	{Algorithm: weir.SlidingLog, Count: 100, Per: time.Hour},
	{Algorithm: weir.SlidingWindow, Count: 100, Per: weir.MaxPeriod},
	{Algorithm: weir.FixedWindow, Count: 100, Calendar: weir.Month},
	{Algorithm: weir.Concurrency, Count: 100, Per: time.Hour},
}

// child is another process, which prints how many calls each limit admitted.
func child(url string) {
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	store, err := redisstore.Open(url, patient)
	must(err)
	skew, err := time.ParseDuration(os.Args[1])
	must(err)
	for _, limit := range sharedLimits {
		l, err := weir.New("shared", limit, weir.WithStore(skewed{store, skew}))
		must(err)
		var (
			passed atomic.Int64
			wg     sync.WaitGroup
		)
		for range 80 {
			wg.Go(func() {
				d, err := l.Allow(context.Background(), "k")
				if must(err); d.Allowed {
					passed.Add(1)
				}
			})
		}
		wg.Wait()
		fmt.Println(passed.Load())
	}
}

func TestProcessesShareOneLimit(t *testing.T) {
	url := testbed.StartRedis(t).URL()
	var children []*testbed.Process
	for _, skew := range []string{"0s", "+20000h", "-20000h"} {
		cmd := exec.Command(os.Args[0], skew)
		cmd.Env = append(os.Environ(), childVariable+"="+url)
		children = append(children, testbed.Start(t, cmd))
	}
	totals := make([]int, len(sharedLimits))
	for _, c := range children {
		equal(t, "exit code", c.Wait(), 0)
		for i, field := range strings.Fields(c.Output()) {
			n, err := strconv.Atoi(field)
			check(t, err)
			totals[i] += n
		}
	}
	for i, total := range totals {
		equal(t, "admitted by "+sharedLimits[i].Algorithm.String(), total, 100)
	}
}
