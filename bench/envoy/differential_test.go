package envoy

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/redis/go-redis/v9"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

var (
	seed   = flag.Uint64("seed", 1, "seed of the differential test")
	recent = flag.Bool("recent", false, "TEST_SERVICE_CMD is a build from July 2026 or later")
)

const (
	domains           = 30
	requestsPerDomain = 150
)

// TestSameAnswersAsUpstream sends the same random requests about random files
// to both servers. Where Weir charges nothing for a denial, it takes the charge
// out of upstream's Redis, so that the two go on from the same state.
func TestSameAnswersAsUpstream(t *testing.T) {
	const margin = 5 * time.Minute
	if left := time.Until(time.Now().Add(24 * time.Hour).Truncate(24 * time.Hour)); left < margin {
		time.Sleep(left + time.Second) // every window in the test may end at midnight, UTC
	}
	g := &generator{Rand: rand.New(rand.NewPCG(*seed, 0)), recent: *recent}
	dir := t.TempDir()
	var (
		files    [domains]string
		requests [domains][requestsPerDomain]*pb.RateLimitRequest
	)
	for d := range domains {
		domain := fmt.Sprint("d", d)
		files[d] = g.file(domain)
		if err := os.WriteFile(filepath.Join(dir, domain+".yaml"), []byte(files[d]), 0o600); err != nil {
			t.Fatal(err)
		}
		for i := range requests[d] {
			requests[d][i] = g.request(domain)
		}
	}
	p := pair{T: t, weir: start(t, Weir, dir, true), upstream: start(t, Upstream, dir, true), seen: map[string]int{}}
	p.redis = redis.NewClient(&redis.Options{Addr: p.upstream.redis.Addr, ReadTimeout: time.Minute})
	defer p.redis.Close()
	for d := range domains {
		must(t, p.redis.FlushAll(t.Context()).Err()) // keeps the snapshots small
		for i, req := range requests[d] {
			if got, want := p.answers(req, i%5 == 0); !proto.Equal(got, want) {
				t.Fatalf("request %d: %v\nweir:     %v\nupstream: %v\n%s", i, req, got, want, files[d])
			}
		}
	}
	t.Log(p.seen)
	for _, kind := range []string{"allowed", "denied and charged", "denied for free", "unmatched", "unlimited", "shadow spent"} {
		if p.seen[kind] < 50 {
			t.Errorf("only %d cases of %q: the requests are too tame", p.seen[kind], kind)
		}
	}
}

type pair struct {
	*testing.T
	weir, upstream *server
	redis          *redis.Client // upstream's
	seen           map[string]int
}

// answers returns Weir's answer, and upstream's as it should then be.
func (p *pair) answers(req *pb.RateLimitRequest, overJSON bool) (got, want *pb.RateLimitResponse) {
	before, started := p.snapshot(), time.Now()
	got, want = p.ask(p.weir, req, overJSON), p.ask(p.upstream, req, overJSON)
	if len(got.Statuses) != len(want.Statuses) {
		return got, want
	}
	switch {
	case want.OverallCode == pb.RateLimitResponse_OK:
		p.seen["allowed"]++
	case hasLargeAddend(req):
		p.seen["denied and charged"]++
	default:
		p.seen["denied for free"]++
		p.restore(before)
		p.uncharge(req, got, want)
	}
	slack := int64(time.Since(started)/time.Second) + 1
	for i, status := range want.Statuses {
		switch {
		case status.CurrentLimit == nil && status.LimitRemaining == 0:
			p.seen["unmatched"]++
		case status.CurrentLimit == nil:
			p.seen["unlimited"]++
		case status.CurrentLimit.Name == "shadow" && status.LimitRemaining == 0:
			p.seen["shadow spent"]++
		}
		// The servers were asked one after the other, and a short window may have ended.
		ours, theirs := got.Statuses[i].DurationUntilReset, status.DurationUntilReset
		if gap := ours.GetSeconds() - theirs.GetSeconds(); ours != nil && theirs != nil &&
			(max(gap, -gap) <= slack || ours.Seconds <= slack && req.Descriptors[i].Entries[0].Key == "short") {
			theirs.Seconds = ours.Seconds
		}
	}
	for _, resp := range []*pb.RateLimitResponse{got, want} {
		if len(resp.ResponseHeadersToAdd) == 3 {
			resp.ResponseHeadersToAdd[2].Value = "" // the reset again
		}
		if !*recent {
			resp.DynamicMetadata = nil
		}
		// Protobuf's text for a descriptor's limit differs from build to build.
		for _, d := range resp.DynamicMetadata.GetFields()["descriptors"].GetListValue().GetValues() {
			delete(d.GetStructValue().Fields, "limit")
		}
	}
	return got, want
}

func hasLargeAddend(req *pb.RateLimitRequest) bool {
	for _, d := range req.Descriptors {
		if d.HitsAddend.GetValue() > 1 || d.HitsAddend == nil && req.HitsAddend > 1 {
			return true
		}
	}
	return false
}

// uncharge gives the descriptors of a denied request that were not over what
// upstream says they have left, now that the charge is undone.
func (p *pair) uncharge(req *pb.RateLimitRequest, got, want *pb.RateLimitResponse) {
	look := &pb.RateLimitRequest{Domain: req.Domain}
	for _, d := range req.Descriptors {
		look.Descriptors = append(look.Descriptors, &common.RateLimitDescriptor{Entries: d.Entries, Limit: d.Limit, HitsAddend: wrapperspb.UInt64(0)})
	}
	for i, left := range p.ask(p.upstream, look, false).Statuses {
		status := want.Statuses[i]
		// A shadow's status does not tell "just fits" from "over".
		shadowOver := status.CurrentLimit.GetName() == "shadow" && status.LimitRemaining == 0 && got.Statuses[i].LimitRemaining == 0
		if status.Code == pb.RateLimitResponse_OK && !shadowOver {
			status.LimitRemaining = left.LimitRemaining
		}
	}
	got.ResponseHeadersToAdd, want.ResponseHeadersToAdd = nil, nil // they follow from what remains
}

func (p *pair) ask(s *server, req *pb.RateLimitRequest, overJSON bool) *pb.RateLimitResponse {
	if !overJSON {
		resp, err := s.ShouldRateLimit(p.Context(), req)
		must(p.T, err)
		return resp
	}
	body, err := protojson.Marshal(req)
	must(p.T, err)
	res, err := http.Post("http://"+s.httpAddr+"/json", "application/json", bytes.NewReader(body))
	must(p.T, err)
	defer res.Body.Close()
	body, err = io.ReadAll(res.Body)
	must(p.T, err)
	var resp pb.RateLimitResponse
	must(p.T, protojson.Unmarshal(body, &resp))
	want := map[pb.RateLimitResponse_Code]int{pb.RateLimitResponse_OK: 200, pb.RateLimitResponse_OVER_LIMIT: 429}
	if res.StatusCode != want[resp.OverallCode] {
		p.Fatalf("%s answered %s with %s", s.name, res.Status, body)
	}
	return &resp
}

// snapshot returns upstream's keys and their values, in turn.
func (p *pair) snapshot() []any {
	const script = `local all = {}
		for _, key in ipairs(redis.call('KEYS', '*')) do all[#all+1] = key; all[#all+1] = redis.call('GET', key) end
		return all`
	all, err := p.redis.Eval(p.Context(), script, nil).Slice()
	must(p.T, err)
	return all
}

func (p *pair) restore(snapshot []any) {
	must(p.T, p.redis.FlushAll(p.Context()).Err())
	if len(snapshot) > 0 {
		must(p.T, p.redis.MSet(p.Context(), snapshot...).Err())
	}
}
