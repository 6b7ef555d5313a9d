package main

import (
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/go-redis/redis_rate/v10"
	"github.com/redis/go-redis/v9"
	ulule "github.com/ulule/limiter/v3"
	ululeredis "github.com/ulule/limiter/v3/drivers/store/redis"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/redisstore"
)

// site is a Redis, or a cluster of them.
type site struct {
	nodes   []*redis.Client
	connect func() redis.UniversalClient
}

func singleSite(b *bed) *site {
	r := testbed.StartRedis(b)
	return &site{[]*redis.Client{r.Client(b)}, func() redis.UniversalClient {
		return redis.NewClient(&redis.Options{Addr: r.Addr, PoolSize: 64})
	}}
}

func clusterSite(b *bed) *site {
	c := testbed.StartCluster(b)
	s := &site{connect: func() redis.UniversalClient {
		return redis.NewClusterClient(&redis.ClusterOptions{Addrs: c.Addrs(), PoolSize: 64, ContextTimeoutEnabled: true})
	}}
	for _, node := range c.Primaries {
		s.nodes = append(s.nodes, node.Client(b))
	}
	return s
}

// sum adds up, over the nodes, the INFO fields whose names match.
func (s *site) sum(fields string) (total float64) {
	for _, node := range s.nodes {
		for _, m := range regexp.MustCompile(`(?m)^(?:`+fields+`):([0-9.]+)`).FindAllStringSubmatch(made(node.Info(ctx).Result()), -1) {
			total += made(strconv.ParseFloat(m[1], 64))
		}
	}
	return total
}

// onRedis is a maker once it has a client.
type onRedis struct {
	name string
	with func(redis.UniversalClient) maker
}

func (s *site) start(b *bed, m onRedis, count int) decider {
	for _, node := range s.nodes {
		must(node.FlushAll(ctx).Err())
	}
	client := s.connect()
	b.Cleanup(func() { _ = client.Close() })
	return m.with(client).make(b, count)
}

func weirOnRedis(with func(weir.Option) maker) onRedis {
	return onRedis{"Weir", func(c redis.UniversalClient) maker { return with(weir.WithStore(redisstore.New(c))) }}
}

func weirAlgorithm(a weir.Algorithm) onRedis {
	return weirOnRedis(func(store weir.Option) maker { return weirWith(a, store) })
}

func ululeOn(c redis.UniversalClient) maker {
	return maker{make: func(_ *bed, count int) decider {
		return ululeDecider(made(ululeredis.NewStoreWithOptions(c, ulule.StoreOptions{Prefix: "limiter"})), count)
	}}
}

func redisRateOn(c redis.UniversalClient) maker {
	return maker{make: func(_ *bed, count int) decider {
		l, limit := redis_rate.NewLimiter(c), redis_rate.Limit{Rate: min(count, 100_000), Burst: count, Period: day}
		return func(key string) bool { return made(l.Allow(ctx, key, limit)).Allowed > 0 }
	}}
}

// redisPeers is each peer on a plain client and on both kinds of AutoPipeline.
func redisPeers(shape func(maker) maker) (peers []onRedis) {
	for _, p := range []onRedis{{"ulule", ululeOn}, {"redis_rate", redisRateOn}} {
		peers = append(peers,
			onRedis{p.name, func(c redis.UniversalClient) maker { return shape(p.with(c)) }},
			onRedis{p.name + "+AP", func(c redis.UniversalClient) maker { return shape(p.with(made(c.AutoPipeline()))) }},
			onRedis{p.name + "+FD", func(c redis.UniversalClient) maker {
				return shape(p.with(made(c.AutoPipelineWithOptions(&redis.AutoPipelineOptions{FullDuplex: true}))))
			}})
	}
	return peers
}

const redisCPU = "used_cpu_sys|used_cpu_user"

func overRedis(name string, at func() *site, callers int, target float64, t traffic, allowed bool, all ...onRedis) row {
	r := row{name: name + ", " + plural(callers, "caller"), unit: perSecond, target: target}
	for _, m := range all {
		r.contestants = append(r.contestants, contestant{m.name, func() (res result) {
			within(func(b *bed) {
				s := at()
				decide := s.start(b, m, quota(allowed))
				if !allowed {
					t.prime(decide, false)
				}
				caller := func() decider { return decide }
				t.drive(callers, allowed, *turn/2, caller) // connections, scripts, most keys
				before := s.sum(redisCPU)
				n, took := t.drive(callers, allowed, 2**turn, caller)
				res = result{float64(n) / took.Seconds(), fmt.Sprintf("%.1f µs in Redis", (s.sum(redisCPU)-before)*1e6/float64(n))}
			})
			return res
		}})
	}
	return r
}

func redisRows(b *bed) (rows []row) {
	single, cluster := sync.OnceValue(func() *site { return singleSite(b) }), sync.OnceValue(func() *site { return clusterSite(b) })
	peers := redisPeers(func(m maker) maker { return m })
	against := func(ours onRedis) []onRedis { return append([]onRedis{ours}, peers...) }
	bucket := against(weirAlgorithm(weir.TokenBucket))
	for _, c := range []struct {
		callers int
		target  float64
	}{{1, 0.9}, {16, 0.9}, {64, 2}, {256, 2}} {
		rows = append(rows, overRedis("token bucket", single, c.callers, c.target, tenThousand(), true, bucket...))
	}
	for _, a := range []weir.Algorithm{weir.FixedWindow, weir.SlidingWindow, weir.SlidingLog} {
		rows = append(rows, overRedis(a.String(), single, 64, 2, tenThousand(), true, against(weirAlgorithm(a))...))
	}
	three := append([]onRedis{weirOnRedis(func(store weir.Option) maker { return weirThree(store) })}, redisPeers(maker.three)...)
	return append(rows,
		overRedis("three limits", single, 64, 2, tenThousand(), true, three...),
		overRedis("flood on a spent key", single, 64, 20, uniform(1, user), false, bucket...),
		overRedis("3-node cluster", cluster, 64, 0.9, tenThousand(), true, bucket...),
		redisMemoryRow(single, bucket[0], peers[0], peers[3]),
		logLengthRow(single))
}

func redisMemoryRow(at func() *site, all ...onRedis) row {
	r := row{name: "memory a key, at 10,000", unit: byteCount, target: 1}
	for _, m := range all {
		r.contestants = append(r.contestants, contestant{m.name, func() (res result) {
			within(func(b *bed) {
				s, t := at(), tenThousand()
				decide := s.start(b, m, 10)
				decide("first")
				data := func() float64 { return s.sum("used_memory") - s.sum("mem_clients_normal") }
				before := data()
				t.prime(decide, true)
				time.Sleep(time.Second) // Redis finishes rehashing in the background
				res.value = (data() - before) / float64(len(t.known))
			})
			return res
		}})
	}
	return r
}

// logLengthRow keeps a log at a steady length: each call adds one entry and
// expires another.
func logLengthRow(at func() *site) row {
	ofLength := func(name string, n int64) contestant {
		return contestant{name, func() (res result) {
			within(func(b *bed) {
				var clock testbed.Clock
				decide := at().start(b, weirOnRedis(func(store weir.Option) maker {
					return maker{make: func(*bed, int) decider {
						l := made(weir.New("log", weir.Limit{Algorithm: weir.SlidingLog, Count: plenty, Per: time.Duration(n) * time.Second}, store, weir.WithClock(clock.Now)))
						return func(key string) bool {
							clock.Add(time.Second)
							return allow(l)(key)
						}
					}}
				}), 0)
				caller := func() decider { return decide }
				traffic{sequence: spell(int(n), func(int) string { return user(0) }), once: true}.drive(int(min(n/10, 8)), true, 0, caller)
				calls, took := uniform(1, user).drive(1, true, *turn, caller)
				res.value = float64(calls) / took.Seconds()
			})
			return res
		}}
	}
	return row{name: "log of 100,000 entries, 1 caller", unit: perSecond, target: 0.9, contestants: []contestant{ofLength("Weir", 100_000), ofLength("Weir at 10", 10)}}
}
