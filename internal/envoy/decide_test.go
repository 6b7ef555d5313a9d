package envoy

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/redisstore"
)

const groupAndRoute = `
- {key: group, rate_limit: {unit: minute, requests_per_unit: 10}}
- {key: route, rate_limit: {unit: minute, requests_per_unit: 3}}
- {key: trial, shadow_mode: true, rate_limit: {unit: minute, requests_per_unit: 2}}
`

func TestADenialOfSingleHitsSpendsNothing(t *testing.T) {
	onBothStores(t, groupAndRoute, func(f *fixture) {
		for i := 1; i <= 3; i++ {
			f.expect("group=g; route=r", fmt.Sprintf("OK %d/10 %d/3", 10-i, 3-i))
		}
		for range 3 {
			f.expect("group=g; route=r; trial=t", "OVER 7/10 over/3 2/2")
		}
		f.expect("group=g +0; route=r +0", "OK 7/10 0/3")
		f.expect("route=s; route=s; route=s; route=s", "OVER 3/3 3/3 3/3 over/3")
		f.clock.Add(time.Minute)
		f.expect("route=r", "OK 2/3")
	})
}

func TestALargerAddendCountsInAFixedWindow(t *testing.T) {
	onBothStores(t, groupAndRoute, func(f *fixture) {
		f.expect("group=g; route=r +5", "OVER 9/10 over/3")
		f.expect("group=g; route=r +0", "OVER 9/10 over/3")
		f.expect("route=r -1", "OK 0/3")
		f.expect("route=r -2", "OK 1/3")
		f.expect("route=r -99; group=g", "OK 3/3 8/10")
		f.expect("route=r +18446744073709551615; route=r +18446744073709551615", "OVER over/3 over/3")
		f.expect("route=r +0", "OVER over/3")

		req := request("group=h; group=i +1")
		req.HitsAddend = 4
		resp, err := f.decide(f.Context(), req)
		if err != nil || summary(resp) != "OK 6/10 9/10" {
			f.Errorf("the request's addend: %v, %v", resp, err)
		}
	})
}

func TestALargerAddendDrainsOtherAlgorithmsAndNoFurther(t *testing.T) {
	for _, algorithm := range []string{"token_bucket", "sliding_log", "sliding_window"} {
		t.Run(algorithm, func(t *testing.T) {
			onBothStores(t, "\n- {key: a, rate_limit: {algorithm: "+algorithm+", period: 10s, requests_per_unit: 10}}", func(f *fixture) {
				f.expect("a=1 +4", "OK 6/10")
				f.expect("a=2; a=1 +1000", "OVER 10/10 over/10")
				f.expect("a=1 +0", "OK 0/10")
				f.expect("a=1 -3", "OK 3/10")
				f.clock.Add(20 * time.Second)
				f.expect("a=1", "OK 9/10")
			})
		})
	}
}

func TestALateChargeCountsAfterTheCallerHasGone(t *testing.T) {
	onBothStores(t, groupAndRoute, func(f *fixture) {
		gone, cancel := context.WithCancel(f.Context())
		cancel()
		for _, text := range []string{"group=g +6", "group=g -2", "group=g"} {
			_, _ = f.decide(gone, request(text))
		}
		f.expect("group=g +0", "OK 6/10")
	})
}

func TestShadowModeCountsAllThatPasses(t *testing.T) {
	onBothStores(t, groupAndRoute, func(f *fixture) {
		f.expect("trial=t", "OK 1/2")
		f.expect("trial=t", "OK 0/2")
		f.expect("trial=t", "OK 0/2")
		f.expect("trial=t; group=g", "OK 0/2 9/10")
		f.expect("trial=t +0 @10/MINUTE", "OK 6/10")
	})
}

const quotas = groupAndRoute + `
- {key: small, quota_mode: true, metadata: {model: small, try: {small: 1}}, rate_limit: {unit: minute, requests_per_unit: 1}}
- {key: large, quota_mode: true, metadata: {model: large, try: {large: 2}}, rate_limit: {unit: minute, requests_per_unit: 2}}
`

func TestQuotaMode(t *testing.T) {
	onBothStores(t, quotas, func(f *fixture) {
		f.expect("small=u; large=u; group=g", "OK 0/1 1/2 9/10")
		f.expect("small=u; large=u; group=g", "OK over/1 0/2 8/10")
		f.expect("small=u; large=u; group=g; trial=t", "OVER over/1 over/2 8/10 2/2")
		f.expect("small=u; large=u; group=g; group=g; group=g +0", "OVER over/1 over/2 8/10 8/10 8/10")
		f.expect("small=u; group=g", "OVER over/1 8/10")
		f.expect("small=u; large=u; group=g +3", "OVER over/1 over/2 5/10")
		f.expect("route=r +3", "OK 0/3")
		f.expect("small=v; large=v; route=r", "OVER 1/1 2/2 over/3")
	})
}

func TestOwnLimit(t *testing.T) {
	onBothStores(t, groupAndRoute, func(f *fixture) {
		f.expect("route=r +2", "OK 1/3")
		f.expect("route=r @5/MINUTE", "OK 2/5") // the same unit, so the same counter
		f.expect("route=r @5/HOUR", "OK 4/5")
		f.expect("unlisted=x @1/DAY; trial=t @0/DAY", "OVER 1/1 over/0")
		req := request("route=r @5/MINUTE")
		req.Descriptors[0].Limit.UnitMultiplier = wrapperspb.UInt32(5)
		resp, err := f.decide(f.Context(), req)
		must(f, err)
		if s := resp.Statuses[0]; s.LimitRemaining != 4 || s.DurationUntilReset.Seconds != 300 {
			f.Errorf("with a multiplier: %v", s)
		}
		req.Domain = "unknown"
		if resp, err := f.decide(f.Context(), req); err != nil || summary(resp) != "OK -" {
			f.Errorf("in an unknown domain: %v, %v", resp, err)
		}
	})
}

func TestResetTimes(t *testing.T) {
	f := newFixture(t, Options{}, groupAndRoute+`
- {key: bucket, rate_limit: {algorithm: Token-Bucket, period: 5m, requests_per_unit: 10, burst: 2}}
- {key: month, rate_limit: {unit: month, requests_per_unit: 1}}
`)
	f.clock.Add(20*time.Second + 300*time.Millisecond)
	f.expectReset("route=r +0", "OK 3/3", 40)
	f.expectReset("route=r +3", "OK 0/3", 40)
	f.expectReset("route=r", "OVER over/3", 40)
	f.expectReset("bucket=b +2", "OK 0/10", 60)
	f.expectReset("bucket=b", "OVER over/10", 30)
	const month = 30 * 86400
	f.expectReset("month=m", "OK 0/1", month-f.clock.Now().Unix()%month)
	want := &pb.RateLimitResponse_RateLimit{RequestsPerUnit: 10, Unit: pb.RateLimitResponse_RateLimit_MINUTE, UnitMultiplier: wrapperspb.UInt32(5)}
	if got := f.expect("bucket=c", "OK 1/10").Statuses[0].CurrentLimit; !proto.Equal(got, want) {
		t.Errorf("the limit is given as %v", got)
	}
}

func TestShadowHeadersAndMetadataOptions(t *testing.T) {
	f := newFixture(t, Options{Shadow: true, Headers: true, Metadata: true}, quotas)
	expect := func(resp *pb.RateLimitResponse, headers, metadata string) {
		t.Helper()
		var got string
		for _, h := range resp.ResponseHeadersToAdd {
			got += h.Key + "=" + h.Value + " "
		}
		var want structpb.Value
		must(t, protojson.Unmarshal([]byte(metadata), &want))
		if got != headers || !proto.Equal(resp.DynamicMetadata.Fields["metadata"], &want) {
			t.Errorf("got headers %q and %v", got, resp.DynamicMetadata)
		}
	}
	expect(f.expect("group=g; small=u; large=u", "OK 9/10 0/1 1/2"),
		"RateLimit-Limit=1 RateLimit-Remaining=0 RateLimit-Reset=60 ", `{"model":"small","try":{"small":1,"large":2}}`)
	expect(f.expect("small=u; large=u; route=r +4", "OK over/1 0/2 over/3"),
		"RateLimit-Limit=3 RateLimit-Remaining=0 RateLimit-Reset=60 ", `{"model":"large","try":{"large":2}}`)
	expect(f.expect("small=v", "OK 0/1"),
		"RateLimit-Limit=1 RateLimit-Remaining=0 RateLimit-Reset=60 ", `{"model":"small","try":{"small":1}}`)
}

func TestConcurrentCallersAdmitExactlyTheLimit(t *testing.T) {
	onBothStores(t, quotas, func(f *fixture) {
		var passed atomic.Int64
		var wg sync.WaitGroup
		for i := range 64 {
			wg.Go(func() {
				resp, err := f.decide(f.Context(), request(fmt.Sprintf("group=g; route=r; own=%d @%d/DAY", i, 1+i%4)))
				if err != nil {
					f.Error(err)
				} else if resp.OverallCode == pb.RateLimitResponse_OK {
					passed.Add(1)
				}
			})
		}
		wg.Wait()
		if f.expect("group=g +0", "OK 7/10"); passed.Load() != 3 {
			f.Errorf("%d passed", passed.Load())
		}
	})
}

func TestRedisOutage(t *testing.T) {
	r := testbed.StartRedis(t)
	local := newFixture(t, Options{Store: redisStore(t, r)}, quotas)
	deny := newFixture(t, Options{Store: redisStore(t, r, redisstore.WithFallback(redisstore.Deny))}, quotas)
	local.expect("route=r +2", "OK 1/3")
	r.Kill()
	local.expect("route=r", "OK 0/3")
	local.expect("route=r", "OVER over/3")
	for _, text := range []string{"route=r", "route=r -1", "small=u; large=u"} {
		if _, err := deny.decide(t.Context(), request(text)); !errors.Is(err, weir.ErrUnavailable) {
			t.Errorf("%s: %v", text, err)
		}
	}
	deny.expect("trial=t; unlisted=x", "OK 2/2 -")
}

func TestAllocations(t *testing.T) {
	f, req := newFixture(t, Options{}, groupAndRoute), request("group=g +0; route=r +0; trial=t +0")
	// A key for each descriptor, and three for the response. The rest is room
	// for the race detector, under which pools drop things.
	if n := testing.AllocsPerRun(500, func() { _, _ = f.decide(t.Context(), req) }); n > 6+3 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkDecide(b *testing.B) {
	f, req := newFixture(b, Options{}, groupAndRoute), request("group=g; route=r; trial=t")
	b.ReportAllocs()
	for b.Loop() {
		if _, err := f.decide(b.Context(), req); err != nil {
			b.Fatal(err)
		}
	}
}
