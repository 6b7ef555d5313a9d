//go:build unix

package redisstore_test

import (
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/redisstore"
)

// load keeps calling l on each key until stop, which returns how many calls
// Redis and the fallback admitted. No call may fail.
func load(t *testing.T, l *weir.Limiter, keys ...string) (stop func() (shared, local int64)) {
	var (
		byRedis, byFallback atomic.Int64
		stopped             atomic.Bool
		wg                  sync.WaitGroup
	)
	for _, key := range keys {
		wg.Go(func() {
			for end := time.Now().Add(testbed.Patience); !stopped.Load() && time.Now().Before(end); time.Sleep(time.Millisecond) {
				switch d, err := l.Allow(t.Context(), key); {
				case err != nil:
					t.Error(err)
					return
				case d.Allowed && d.Degraded:
					byFallback.Add(1)
				case d.Allowed:
					byRedis.Add(1)
				}
			}
		})
	}
	return func() (int64, int64) {
		stopped.Store(true)
		wg.Wait()
		return byRedis.Load(), byFallback.Load()
	}
}

// survivesLossOf kills primary under load, and checks that key stays limited
// while its replica takes over, and afterwards.
func survivesLossOf(t *testing.T, primary, replica *testbed.Redis, s *redisstore.Store, key string, meanwhile func()) {
	l, busy := newLimiter(t, "l", quota(10), s), newLimiter(t, "busy", quota(1e6), s)
	equal(t, "admitted", admitted(t, l, key, 6, false), 6)
	record, copied := "weir:1:{"+key+"}:l:b366d", replica.Client(t).Conn()
	_ = copied.ReadOnly(t.Context()) // only a cluster needs it
	want := primary.Client(t).Get(t.Context(), record).Val()
	testbed.Eventually(t, "replication", func() bool { return copied.Get(t.Context(), record).Val() == want })

	stop := load(t, busy, key, key, key, key)
	primary.Kill()
	testbed.Eventually(t, "the loss to be noticed", func() bool { return s.Stats().Down })
	equal(t, "remaining meanwhile", peek(t, l, key).Remaining, 4)
	meanwhile()
	recovered(t, s)
	shared, local := stop()
	equal(t, "admitted by the new primary", admitted(t, l, key, 10, false), 4)
	if used := 1e6 - peek(t, busy, key).Remaining; local == 0 || used > shared+4 {
		t.Fatalf("Redis admitted %d and the fallback %d, but %d are charged", shared, local, used)
	}
}

func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	primary := testbed.StartRedis(t)
	url, replica := testbed.StartSentinel(t, primary)
	survivesLossOf(t, primary, replica, open(t, url, brisk), "k", func() {})
}

// keyOn finds a client key that the nth primary serves.
func keyOn(t *testing.T, c *testbed.Cluster, n int64) (key string, slot int64) {
	client := c.Primaries[0].Client(t)
	for i := 0; ; i++ {
		slot, err := client.ClusterKeySlot(t.Context(), fmt.Sprint(i)).Result()
		if check(t, err); slot*3/16384 == n {
			return fmt.Sprint(i), slot
		}
	}
}

func TestClusterPrimaryLost(t *testing.T) {
	t.Parallel()
	c := testbed.StartCluster(t)
	replica := c.AddReplica(t, c.Primaries[0])
	s := open(t, c.URL(), brisk)
	lost, _ := keyOn(t, c, 0)
	spared, _ := keyOn(t, c, 1)
	other := newLimiter(t, "other", quota(10), s)
	allow(t, other, spared)
	survivesLossOf(t, c.Primaries[0], replica, s, lost, func() {
		equal(t, "admitted on another node", admitted(t, other, spared, 20, false), 9)
	})
}

func TestClusterNodeFrozen(t *testing.T) {
	t.Parallel()
	c := testbed.StartCluster(t)
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: c.Addrs(), ReadTimeout: -1})
	defer client.Close()
	s := redisstore.New(client, brisk)
	frozen, _ := keyOn(t, c, 0)
	spared, _ := keyOn(t, c, 1)
	byAddress, byUser := newLimiter(t, "address", quota(3), s), newLimiter(t, "user", quota(100), s)
	both := func() weir.Decision {
		d, err := weir.AllowAll(t.Context(), []weir.Check{{Limiter: byAddress, Key: frozen}, {Limiter: byUser, Key: spared}})
		check(t, err)
		return d
	}
	equal(t, "first", both().Remaining, 2)
	c.Primaries[0].Signal(syscall.SIGSTOP)
	for i := range 4 {
		d := both()
		equal(t, "verdict", [2]bool{d.Allowed, d.Degraded}, [2]bool{i < 2, true})
	}
	c.Primaries[0].Signal(syscall.SIGCONT)
	recovered(t, s)
}

func TestSlotMovedUnderLoad(t *testing.T) {
	t.Parallel()
	c := testbed.StartCluster(t)
	key, slot := keyOn(t, c, 0)
	s := open(t, c.URL(), patient)
	l := newLimiter(t, "l", weir.Limit{Algorithm: weir.SlidingLog, Count: 1e6, Per: time.Hour}, s)
	allow(t, l, key)
	stop := load(t, l, key, key, key, key, key, key)

	ctx, from, to := t.Context(), c.Primaries[0].Client(t), c.Primaries[1].Client(t)
	fromID, toID := c.Primaries[0].NodeID(t), c.Primaries[1].NodeID(t)
	host, port, _ := net.SplitHostPort(c.Primaries[1].Addr)
	check(t, to.Do(ctx, "cluster", "setslot", slot, "importing", fromID).Err())
	check(t, from.Do(ctx, "cluster", "setslot", slot, "migrating", toID).Err())
	for _, name := range from.ClusterGetKeysInSlot(ctx, int(slot), 10).Val() {
		check(t, from.Migrate(ctx, host, port, name, 0, testbed.Patience).Err())
		time.Sleep(30 * time.Millisecond) // so that calls meet each stage of the move
	}
	for _, node := range []*redis.Client{to, from} {
		check(t, node.Do(ctx, "cluster", "setslot", slot, "node", toID).Err())
	}
	before := scriptRuns(t, to)
	testbed.Eventually(t, "traffic on the new node", func() bool { return scriptRuns(t, to) > before+10 })
	shared, local := stop()
	equal(t, "admitted locally", local, 0)
	equal(t, "charged", 1e6-peek(t, l, key).Remaining, shared+1)
}

func TestGivingBackStartsNoLockout(t *testing.T) {
	t.Parallel()
	s := open(t, testbed.StartCluster(t).URL(), patient)
	login := newLimiter(t, "login", weir.Limit{Count: 1, Per: weir.MaxPeriod, Lockout: time.Hour}, s)
	spent := newLimiter(t, "spent", quota(5), s)
	admitted(t, spent, "address", 5, false)
	var wg sync.WaitGroup
	for range 50 {
		wg.Go(func() {
			if d, err := weir.AllowAll(t.Context(), []weir.Check{{Limiter: login, Key: "account"}, {Limiter: spent, Key: "address"}}); d.Allowed || err != nil {
				t.Errorf("%+v, %v", d, err)
			}
		})
	}
	wg.Wait()
	equal(t, "the account", peek(t, login, "account"), weir.Decision{Allowed: true, Limit: 1, Remaining: 1})
}
