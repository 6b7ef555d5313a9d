package redisstore_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"go.uber.org/goleak"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/redisstore"
)

func TestMain(m *testing.M) {
	if url := os.Getenv(childVariable); url != "" {
		child(url)
		return
	}
	logging.Disable()
	slog.SetDefault(slog.New(slog.DiscardHandler))
	code := m.Run()
	// go-redis's redialling ends up to a second after its client is closed.
	var err error
	for range 20 {
		if err = goleak.Find(); err == nil {
			os.Exit(code)
		}
	}
	fmt.Println(err)
	os.Exit(1)
}

// patient keeps a busy machine from looking like an outage. brisk is for tests
// that have to sit through a timeout.
var (
	patient = redisstore.WithTimeout(testbed.Patience)
	brisk   = redisstore.WithTimeout(time.Second)
)

// quota does not refill while a test runs.
func quota(count int64) weir.Limit { return weir.Limit{Count: count, Per: weir.MaxPeriod} }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func newLimiter(t testing.TB, name string, limit weir.Limit, s weir.Store, opts ...weir.Option) *weir.Limiter {
	t.Helper()
	l, err := weir.New(name, limit, append(opts, weir.WithStore(s))...)
	check(t, err)
	return l
}

func open(t testing.TB, url string, opts ...redisstore.Option) *redisstore.Store {
	t.Helper()
	s, err := redisstore.Open(url, opts...)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func allow(t testing.TB, l *weir.Limiter, key string) weir.Decision {
	t.Helper()
	d, err := l.Allow(t.Context(), key)
	check(t, err)
	return d
}

func peek(t testing.TB, l *weir.Limiter, key string) weir.Decision {
	t.Helper()
	d, err := l.Peek(t.Context(), key)
	check(t, err)
	return d
}

// admitted makes n calls, which must all be degraded or all not, and counts
// those that pass.
func admitted(t testing.TB, l *weir.Limiter, key string, n int, degraded bool) (passed int) {
	t.Helper()
	for range n {
		d := allow(t, l, key)
		if equal(t, "degraded", d.Degraded, degraded); d.Allowed {
			passed++
		}
	}
	return passed
}

// recovered waits, without sending traffic, for the store to come back.
func recovered(t testing.TB, s *redisstore.Store) {
	t.Helper()
	testbed.Eventually(t, "the store to come back", func() bool { return !s.Stats().Down })
}

// calls is how often Redis has run a command.
func calls(t testing.TB, client *redis.Client, command string) int {
	t.Helper()
	stats, err := client.Info(t.Context(), "commandstats").Result()
	check(t, err)
	m := regexp.MustCompile(`cmdstat_` + command + `:calls=(\d+)`).FindStringSubmatch(stats)
	if m == nil {
		return 0
	}
	n, _ := strconv.Atoi(m[1])
	return n
}

// scriptRuns counts by the one TIME that each script asks for.
func scriptRuns(t testing.TB, client *redis.Client) int { return calls(t, client, "time") }

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) count(words string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return bytes.Count(b.text.Bytes(), []byte(words))
}

func (b *logBuffer) option() redisstore.Option {
	return redisstore.WithLogger(slog.New(slog.NewTextHandler(b, nil)))
}
