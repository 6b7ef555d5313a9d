package redisstore_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/redisstore"
)

func TestKeyNames(t *testing.T) {
	client := testbed.StartRedis(t).Client(t)
	s := redisstore.New(client, patient, redisstore.WithNamespace("shop"))
	long := strings.Repeat("x", 65)
	for _, limit := range sharedLimits {
		allow(t, newLimiter(t, "api", limit, s), "alice")
	}
	allow(t, newLimiter(t, "api", quota(1), s), long)
	keys := client.Keys(t.Context(), "*").Val()
	slices.Sort(keys)
	equal(t, "keys", strings.Join(keys, " "), "shop:1:{#"+weir.SecretKey(long)[3:]+"}:api:b366d "+
		"shop:1:{alice}:api:b366d shop:1:{alice}:api:c1h shop:1:{alice}:api:c1h:holds shop:1:{alice}:api:fmonth@UTC "+
		"shop:1:{alice}:api:l1h shop:1:{alice}:api:l1h:log shop:1:{alice}:api:s366d")
}

// What version 1 has stored must read the same in every later release.
func TestFormatVersion1(t *testing.T) {
	client := testbed.StartRedis(t).Client(t)
	var clock testbed.Clock
	s := redisstore.New(client, patient)
	const at = "\x00\x20\x21\x10\xd7\x0d\x06" // testbed.Epoch in microseconds
	check(t, client.Set(t.Context(), "weir:1:{k}:l:b1m",
		"\xb1"+at+"\x07\x00\x00\x00\x00\x00"+"\x80\xc3\xc9\x01\x00\x00"+"\x0a\x00\x00\x00\x00", time.Hour).Err())
	d := peek(t, newLimiter(t, "l", weir.Limit{Count: 10, Per: time.Minute}, s, weir.WithClock(clock.Now)), "k")
	equal(t, "6.5 of 10 tokens missing", d, weir.Decision{Allowed: true, Limit: 10, Remaining: 3, RefillAfter: 3 * time.Second, ResetAfter: 39 * time.Second})

	const atDouble, zero = "\x00\x80\x84\x40\x5c\x37\x18\x43", "\x00\x00\x00\x00\x00\x00\x00\x00"
	const one, two, hour = "\x00\x00\x00\x00\x00\x00\xf0\x3f", "\x00\x00\x00\x00\x00\x00\x00\x40", "\x00\x00\x00\x80\x74\xd2\xea\x41"
	const lapse = "\x00\x24\x18\x17\x5d\x37\x18\x43" // 15 minutes after at
	key := "weir:1:{k}:l:l1m"
	check(t, client.Set(t.Context(), key, "\xb2"+at+"\x02\x00\x00\x00\x00\x00"+zero[:6]+"\x02\x00\x00\x00\x00"+
		hour+atDouble+atDouble+one+two+two+zero+lapse+lapse+zero, time.Hour).Err())
	check(t, client.RPush(t.Context(), key+":log", atDouble+two).Err())
	check(t, client.Do(t.Context(), "zadd", key+":holds", "1704068100000000", "\x01\x00\x00\x00\x00\x00\x00\x00"+two+atDouble).Err())
	limit := weir.Limit{Algorithm: weir.SlidingLog, Count: 2, Per: time.Minute, Lockout: time.Hour}
	l := newLimiter(t, "l", limit, s, weir.WithClock(clock.Now))
	equal(t, "retry time", peek(t, l, "k").RetryAfter, time.Hour)
	receipt, err := l.ParseReceipt("D5paZgAAAAAAAAABAAAAAAAAAAIABg3XECEgAGs")
	check(t, err)
	settled, err := receipt.Settle(t.Context(), 1)
	check(t, err)
	equal(t, "settled", settled, true)
	limit.Lockout = 0
	check(t, l.SetLimit(limit))
	equal(t, "remaining", peek(t, l, "k").Remaining, 1)
}

func TestEveryKeyExpiresWhenItStopsMattering(t *testing.T) {
	client := testbed.StartRedis(t).Client(t)
	s := redisstore.New(client, patient)
	for algorithm := range weir.Concurrency + 1 {
		for _, per := range []time.Duration{100 * time.Millisecond, time.Minute, weir.MaxPeriod} {
			check(t, client.FlushAll(t.Context()).Err())
			before := time.Now()
			d, err := newLimiter(t, "l", weir.Limit{Algorithm: algorithm, Count: 10, Per: per}, s).AllowN(t.Context(), "k", 10)
			check(t, err)
			if algorithm == weir.Concurrency {
				d.ResetAfter = per
			}
			for _, key := range client.Keys(t.Context(), "*").Val() {
				ttl := client.PTTL(t.Context(), key).Val()
				if gone := ttl == -2; !gone && (ttl < d.ResetAfter-time.Since(before)-2*time.Millisecond || ttl == -1 || ttl > d.ResetAfter+per/32+130*time.Millisecond) {
					t.Errorf("%s lives %s, and matters for %s", key, ttl, d.ResetAfter)
				}
			}
			if per > time.Minute && client.DBSize(t.Context()).Val() == 0 {
				t.Errorf("%s stored nothing", algorithm)
			}
		}
	}
}

func TestForeignValuesAreReplaced(t *testing.T) {
	client := testbed.StartRedis(t).Client(t)
	limit := weir.Limit{Algorithm: weir.SlidingLog, Count: 5, Per: time.Hour}
	for _, suffix := range []string{"", ":log", ":holds"} {
		for _, foreign := range [][]any{
			{"set", "17"}, {"set", strings.Repeat("x", 25)}, {"set", strings.Repeat("\xb2", 105)}, {"set", strings.Repeat("\xb2", 25) + strings.Repeat("\xff", 80)},
			{"hset", "a", "b"}, {"rpush", "a"}, {"zadd", "1", "a"},
		} {
			check(t, client.FlushAll(t.Context()).Err())
			var clock testbed.Clock
			l := newLimiter(t, "l", limit, redisstore.New(client, patient), weir.WithClock(clock.Now))
			_, receipt, err := l.Reserve(t.Context(), "k", 1)
			check(t, err)
			key := "weir:1:{k}:l:l1h" + suffix
			check(t, client.Del(t.Context(), key).Err())
			check(t, client.Do(t.Context(), append([]any{foreign[0], key}, foreign[1:]...)...).Err())
			_, err = receipt.Settle(t.Context(), 1)
			check(t, err)
			if n := admitted(t, l, "k", 9, false); n < 4 || n > 5 {
				t.Errorf("%v under %q: %d admitted", foreign, key, n)
			}
			clock.Add(time.Hour)
			equal(t, "admitted an hour later", admitted(t, l, "k", 9, false), 5)
		}
	}
}

// Most writes leave a key's expiry as it is, which must never fall behind.
func TestExpiryKeepsUpWithUse(t *testing.T) {
	client := testbed.StartRedis(t).Client(t)
	s := redisstore.New(client, patient)
	for algorithm := range weir.Concurrency {
		l := newLimiter(t, "l", weir.Limit{Algorithm: algorithm, Count: 200, Per: weir.MaxPeriod}, s)
		for i := range 150 {
			if i == 100 {
				check(t, l.SetLimit(weir.Limit{Algorithm: algorithm, Count: 150, Per: weir.MaxPeriod}))
			}
			before, d := time.Now(), allow(t, l, "k")
			for _, key := range client.Keys(t.Context(), "*").Val() {
				if ttl := client.PTTL(t.Context(), key).Val(); ttl < d.ResetAfter-time.Since(before)-2*time.Millisecond {
					t.Fatalf("after %d calls %s lives %s, and matters for %s", i+1, key, ttl, d.ResetAfter)
				}
			}
		}
		check(t, l.Reset(t.Context(), "k"))
	}
	if sets := calls(t, client, "set"); sets > 100 {
		t.Errorf("%d of 600 writes set the expiry", sets)
	}
}
