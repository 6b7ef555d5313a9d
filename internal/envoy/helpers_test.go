package envoy

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/redisstore"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// fixture is a service with the one domain "d", on a clock that stands still.
type fixture struct {
	testing.TB
	*Service
	clock *testbed.Clock
}

func newFixture(t testing.TB, opts Options, descriptors string) *fixture {
	t.Helper()
	f := &fixture{TB: t, clock: new(testbed.Clock)}
	opts.Clock = f.clock.Now
	var err error
	f.Service, err = Load(write(t, filepath.Join(t.TempDir(), "d.yaml"), "domain: d\ndescriptors:"+descriptors), opts)
	must(t, err)
	return f
}

func redisStore(t testing.TB, r *testbed.Redis, opts ...redisstore.Option) *redisstore.Store {
	return redisstore.New(r.Client(t), append(opts, redisstore.WithTimeout(testbed.Patience))...)
}

func onBothStores(t *testing.T, descriptors string, test func(*fixture)) {
	t.Run("memory", func(t *testing.T) { test(newFixture(t, Options{}, descriptors)) })
	t.Run("redis", func(t *testing.T) {
		test(newFixture(t, Options{Store: redisStore(t, testbed.StartRedis(t))}, descriptors))
	})
}

func (f *fixture) rewrite(descriptors string) error {
	write(f, f.path, "domain: d\ndescriptors:"+descriptors)
	return f.Reload()
}

// request reads descriptors such as "a=1,b=2; c=3 +5; d=4 -2 @10/MINUTE", in
// which +5 is an addend, -2 a refund, and @10/MINUTE the descriptor's own limit.
func request(text string) *pb.RateLimitRequest {
	req := &pb.RateLimitRequest{Domain: "d"}
	for descriptor := range strings.SplitSeq(text, ";") {
		words, d := strings.Fields(descriptor), &common.RateLimitDescriptor{}
		for pair := range strings.SplitSeq(words[0], ",") {
			key, value, _ := strings.Cut(pair, "=")
			d.Entries = append(d.Entries, &entry{Key: key, Value: value})
		}
		for _, word := range words[1:] {
			number, unit, _ := strings.Cut(word[1:], "/")
			n, _ := strconv.ParseUint(number, 10, 64)
			if word[0] == '@' {
				d.Limit = &common.RateLimitDescriptor_RateLimitOverride{RequestsPerUnit: uint32(n), Unit: typev3.RateLimitUnit(typev3.RateLimitUnit_value[unit])}
			} else {
				d.HitsAddend, d.IsNegativeHits = wrapperspb.UInt64(n), word[0] == '-'
			}
		}
		req.Descriptors = append(req.Descriptors, d)
	}
	return req
}

// summary writes a response as "OVER 3/5 over/2 - unlimited": the overall code,
// and what remains of each limit.
func summary(resp *pb.RateLimitResponse) string {
	words := []string{strings.TrimSuffix(resp.GetOverallCode().String(), "_LIMIT")}
	for _, s := range resp.GetStatuses() {
		word := fmt.Sprintf("%d/%d", s.GetLimitRemaining(), s.GetCurrentLimit().GetRequestsPerUnit())
		switch {
		case s.GetCode() != pb.RateLimitResponse_OK:
			word = "over" + strings.TrimPrefix(word, "0")
		case s.GetCurrentLimit() == nil:
			word = map[string]string{"0/0": "-", "4294967295/0": "unlimited"}[word]
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func (f *fixture) expect(text, want string) *pb.RateLimitResponse {
	f.Helper()
	resp, err := f.decide(f.Context(), request(text))
	must(f, err)
	if got := summary(resp); got != want {
		f.Errorf("%s: got %q, want %q", text, got, want)
	}
	return resp
}

func (f *fixture) expectReset(text, want string, seconds int64) {
	f.Helper()
	if got := f.expect(text, want).GetStatuses()[0].GetDurationUntilReset(); got.GetSeconds() != seconds || got.GetNanos() != 0 {
		f.Errorf("%s: reset after %v, want %d s", text, got, seconds)
	}
}
