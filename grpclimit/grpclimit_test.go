package grpclimit_test

import (
	"context"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	pb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/weir/weir"
	"github.com/weir/weir/grpclimit"
	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/redisstore"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	ok     = codes.OK
	denied = codes.ResourceExhausted
)

func newLimiter(t *testing.T, name string, limit weir.Limit, opts ...weir.Option) *weir.Limiter {
	t.Helper()
	l, err := weir.New(name, limit, append([]weir.Option{weir.WithClock(new(testbed.Clock).Now)}, opts...)...)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func hourly(count int64) weir.Limit { return weir.Limit{Count: count, Per: time.Hour} }

// service is gRPC's health service behind both interceptors. Check and List are
// unary, and Watch is a stream.
type service struct {
	pb.HealthClient
	t *testing.T
}

// The client retries calls to List, and no others.
const retryList = `{"methodConfig": [{"name": [{"service": "grpc.health.v1.Health", "method": "List"}], "retryPolicy": {
	"maxAttempts": 2, "initialBackoff": "0.001s", "maxBackoff": "0.001s", "backoffMultiplier": 1,
	"retryableStatusCodes": ["RESOURCE_EXHAUSTED"]}}]}`

func serve(t *testing.T, l *weir.Limiter, opts ...grpclimit.Option) service {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(
		grpc.UnaryInterceptor(grpclimit.UnaryServerInterceptor(l, opts...)),
		grpc.StreamInterceptor(grpclimit.StreamServerInterceptor(l, opts...)))
	checker := health.NewServer()
	checker.SetServingStatus("four", pb.HealthCheckResponse_SERVING)
	pb.RegisterHealthServer(server, checker)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	conn, err := grpc.NewClient("passthrough:///"+listener.Addr().String(),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultServiceConfig(retryList))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return service{pb.NewHealthClient(conn), t}
}

// expect calls Check with the given metadata, and returns the answer.
func (s service) expect(want codes.Code, pairs ...string) (*status.Status, metadata.MD) {
	s.t.Helper()
	var trailers metadata.MD
	_, err := s.Check(metadata.AppendToOutgoingContext(s.t.Context(), pairs...), &pb.HealthCheckRequest{}, grpc.Trailer(&trailers))
	if status.Code(err) != want {
		s.t.Errorf("%v: got %v, want %v", pairs, err, want)
	}
	return status.Convert(err), trailers
}

// watch opens a stream, which stays open until ctx ends.
func (s service) watch(ctx context.Context, want codes.Code) *status.Status {
	s.t.Helper()
	stream, err := s.Watch(ctx, &pb.HealthCheckRequest{})
	if err == nil {
		_, err = stream.Recv()
	}
	if status.Code(err) != want {
		s.t.Errorf("stream: got %v, want %v", err, want)
	}
	return status.Convert(err)
}

func remaining(t *testing.T, l *weir.Limiter, key string) int64 {
	t.Helper()
	d, err := l.Peek(t.Context(), key)
	if err != nil {
		t.Fatal(err)
	}
	return d.Remaining
}

func expectTrailers(t *testing.T, md metadata.MD, want map[string]string) {
	t.Helper()
	for name, value := range want {
		if got := strings.Join(md[name], "\n"); got != value {
			t.Errorf("%s: got %q, want %q", name, got, value)
		}
	}
}

func expectDetails(t *testing.T, s *status.Status, want ...proto.Message) {
	t.Helper()
	if !slices.EqualFunc(s.Details(), want, func(got any, want proto.Message) bool { return proto.Equal(got.(proto.Message), want) }) {
		t.Errorf("details: got %v, want %v", s.Details(), want)
	}
}

func violated(name string) *errdetails.QuotaFailure {
	return &errdetails.QuotaFailure{Violations: []*errdetails.QuotaFailure_Violation{{Subject: name}}}
}

func header(name string) func(grpclimit.Call) string {
	return func(c grpclimit.Call) string {
		return strings.Join(metadata.ValueFromIncomingContext(c.Context, name), "")
	}
}

func TestDenial(t *testing.T) {
	var clock testbed.Clock
	s := serve(t, newLimiter(t, "calls", weir.Limit{Count: 3, Per: time.Second, Burst: 2}, weir.WithClock(clock.Now)))
	_, trailers := s.expect(ok)
	expectTrailers(t, trailers, map[string]string{
		"ratelimit-policy": `"calls";q=3;w=1`, "ratelimit": `"calls";r=1;t=1`, "x-ratelimit-remaining": "1", "grpc-retry-pushback-ms": "",
	})
	s.watch(t.Context(), ok)

	const wait = 333_334 * time.Microsecond
	unary, trailers := s.expect(denied)
	expectTrailers(t, trailers, map[string]string{"retry-after": "1", "grpc-retry-pushback-ms": "334"})
	for _, answer := range []*status.Status{unary, s.watch(t.Context(), denied)} {
		expectDetails(t, answer, &errdetails.RetryInfo{RetryDelay: durationpb.New(wait)}, violated("calls"))
		if answer.Message() != "Too many requests. Try again in 1 s." {
			t.Errorf("message: %s", answer.Message())
		}
	}
	clock.Add(wait - time.Microsecond)
	s.expect(denied)
	clock.Add(time.Microsecond)
	s.expect(ok)
}

func TestARetryPolicyWaitsAsLongAsItIsTold(t *testing.T) {
	s := serve(t, newLimiter(t, "l", weir.Limit{Count: 1, Per: 200 * time.Millisecond}, weir.WithClock(time.Now)))
	for range 3 {
		if _, err := s.List(t.Context(), &pb.HealthListRequest{}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestKeyByAddress(t *testing.T) {
	l := newLimiter(t, "l", hourly(1))
	s := serve(t, l)
	s.expect(ok, "x-forwarded-for", "192.0.2.1")
	s.expect(denied, "x-forwarded-for", "192.0.2.2")
	if remaining(t, l, "127.0.0.1") != 0 {
		t.Error("the key is not the peer's address")
	}
	for name, opts := range map[string][]grpclimit.Option{"x-forwarded-for": nil, "x-real-ip": {grpclimit.ClientIPMetadata("x-real-ip")}} {
		s = serve(t, newLimiter(t, "l", hourly(1)), append(opts, grpclimit.TrustedProxies("127.0.0.1"), grpclimit.IPv6Prefix(48))...)
		s.expect(ok, name, "192.0.2.1")
		s.expect(denied, name, "203.0.113.1, ::ffff:192.0.2.1")
		s.expect(ok, name, "2001:db8::1")
		s.expect(denied, name, "2001:db8:0:1::1")
	}
}

func TestKeyByMetadata(t *testing.T) {
	l := newLimiter(t, "l", hourly(1))
	s := serve(t, l, grpclimit.KeyByMetadata("X-API-Key"))
	s.expect(codes.InvalidArgument, "x-api-key", "a", "x-api-key", "b")
	s.expect(ok, "x-api-key", "a")
	s.expect(denied, "x-api-key", "a")
	s.expect(ok, "x-api-key", "b")
	s.expect(ok)
	if remaining(t, l, weir.SecretKey("a")) != 0 || remaining(t, l, "ip:127.0.0.1") != 0 {
		t.Error("the keys are not as documented")
	}
}

func TestSeveralLimits(t *testing.T) {
	perMethod, global := newLimiter(t, "per-method", hourly(2)), newLimiter(t, "global", hourly(10))
	s := serve(t, newLimiter(t, "per-user", hourly(1)), grpclimit.KeyBy(header("user")),
		grpclimit.And(perMethod, grpclimit.KeyByMethod()),
		grpclimit.And(global, grpclimit.KeyGlobal()),
		grpclimit.And(newLimiter(t, "trial", hourly(0)), grpclimit.Shadow()),
		grpclimit.And(newLimiter(t, "banned", hourly(0)), grpclimit.When(func(c grpclimit.Call) bool { return header("user")(c) == "mallory" })),
		grpclimit.Skip(func(c grpclimit.Call) bool { return header("user")(c) == "monitor" }))
	s.expect(denied, "user", "mallory")
	s.expect(ok, "user", "alice")
	s.expect(denied, "user", "alice")
	s.expect(ok, "user", "bob")
	answer, _ := s.expect(denied, "user", "carol")
	expectDetails(t, answer, &errdetails.RetryInfo{RetryDelay: durationpb.New(30 * time.Minute)}, violated("per-method"))
	s.expect(ok, "user", "monitor")
	s.watch(metadata.AppendToOutgoingContext(t.Context(), "user", "carol"), ok)
	if remaining(t, global, "global") != 7 || remaining(t, perMethod, pb.Health_Watch_FullMethodName) != 1 {
		t.Error("denied or skipped calls were charged, or allowed ones were not")
	}
}

func TestCostAndLimitByCall(t *testing.T) {
	plans := map[string]weir.Limit{"": hourly(3), "pro": hourly(10)}
	s := serve(t, newLimiter(t, "l", hourly(1)),
		grpclimit.Cost(func(c grpclimit.Call) int64 { return int64(len(c.Request.(*pb.HealthCheckRequest).GetService())) }),
		grpclimit.Limit(func(c grpclimit.Call) weir.Limit { return plans[header("plan")(c)] }))
	var trailers metadata.MD
	_, err := s.Check(t.Context(), &pb.HealthCheckRequest{Service: "four"}, grpc.Trailer(&trailers))
	expectDetails(t, status.Convert(err), violated("l"))
	expectTrailers(t, trailers, map[string]string{"retry-after": "", "grpc-retry-pushback-ms": "-1"})

	_, err = s.Check(metadata.AppendToOutgoingContext(t.Context(), "plan", "pro"), &pb.HealthCheckRequest{Service: "four"}, grpc.Trailer(&trailers))
	if err != nil {
		t.Error(err)
	}
	expectTrailers(t, trailers, map[string]string{"x-ratelimit-remaining": "6"})
	s.expect(codes.Internal, "plan", "unknown")
}

var oneAtATime = weir.Limit{Algorithm: weir.Concurrency, Count: 1}

func TestAStreamHoldsItsLease(t *testing.T) {
	l := newLimiter(t, "slots", oneAtATime)
	s := serve(t, l)
	s.expect(ok)
	s.expect(ok)
	ctx, cancel := context.WithCancel(t.Context())
	s.watch(ctx, ok)
	s.expect(denied)
	cancel()
	testbed.Eventually(t, "the lease to be released", func() bool { return remaining(t, l, "127.0.0.1") == 1 })
	s.expect(ok)
}

func TestAPanicReleasesTheLease(t *testing.T) {
	l := newLimiter(t, "slots", oneAtATime)
	defer func() {
		if held := recover(); held != true || remaining(t, l, "global") != 1 {
			t.Errorf("held in the handler: %v; free afterwards: %d", held, remaining(t, l, "global"))
		}
	}()
	_, _ = grpclimit.UnaryServerInterceptor(l, grpclimit.KeyGlobal())(t.Context(), nil, &grpc.UnaryServerInfo{},
		func(context.Context, any) (any, error) { panic(remaining(t, l, "global") == 0) })
}

func TestACancelledCallIsNotAdmitted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := grpclimit.UnaryServerInterceptor(newLimiter(t, "l", hourly(1)))(ctx, nil, &grpc.UnaryServerInfo{}, nil)
	if status.Code(err) != codes.Canceled {
		t.Error(err)
	}
}

func TestAStoreThatCannotDecide(t *testing.T) {
	store, err := redisstore.Open("redis://"+testbed.FreeAddr(t), redisstore.WithFallback(redisstore.Deny))
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	s := serve(t, newLimiter(t, "l", hourly(1), weir.WithStore(store)))
	s.expect(codes.Unavailable)
	s.watch(t.Context(), codes.Unavailable)
}
