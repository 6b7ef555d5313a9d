package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/internal/weirtest"
)

const envoyFile = `
domain: shop
descriptors:
  - key: user
    rate_limit: {unit: day, requests_per_unit: 2, algorithm: sliding_log}
`

func TestDecisionsReachMetricsLogAndDashboard(t *testing.T) {
	s := weirtest.Serve(t, "WEIR_ADMIN_TOKEN="+secret, "--limit=1/day", "--log-format=json", "--upstream", startApp(t, sayOK))
	if got := send(s.URL, "GET /metrics", "").want(t, 200); got.body != "ok" {
		t.Errorf("the proxy answered for itself: %s", got.body)
	}
	send(s.URL, "GET /", "").want(t, 429)

	metrics := send(s.AdminURL, "GET /metrics", "", "Host: weir.example").want(t, 200).body
	for _, result := range []string{"allowed", "denied"} {
		if line := fmt.Sprintf("weir_decisions_total{result=%q,rule=\"default\"} 1\n", result); !strings.Contains(metrics, line) {
			t.Errorf("the metrics lack %s", line)
		}
	}
	send(s.AdminURL, "GET /v1/overview", "").want(t, 401)
	if overview := send(s.AdminURL, "GET /v1/overview", "", "Authorization: Bearer "+secret).want(t, 200).body; !strings.Contains(overview, `"127.0.0.1"`) {
		t.Errorf("the overview lacks the denied client: %s", overview)
	}
	awaitLog(t, s, `"key":"127.0.0.1"`)
	for line := range strings.Lines(s.Output()) {
		if !json.Valid([]byte(line)) || strings.Contains(line, secret) {
			t.Errorf("the log has %s", line)
		}
	}
}

func TestMaxMemoryCapsTheStore(t *testing.T) {
	s := weirtest.Serve(t, "--limit=1/day", "--algorithm=sliding_log", "--max-memory=1MB", "--log-level=error")
	for batch := range 200 {
		var checks []string
		for i := range 100 {
			checks = append(checks, fmt.Sprintf(`{"rule":"default","key":"%d-%d"}`, batch, i))
		}
		if got := send(s.URL, "POST /v1/check", `{"checks":[`+strings.Join(checks, ",")+`]}`); strings.Contains(got.body, `"degraded":true`) {
			return
		}
	}
	t.Error("20,000 spent keys fitted in 1 MB")
}

func TestEnvoyDoorsShareLimitsAndToken(t *testing.T) {
	addr := testbed.FreeAddr(t)
	s := weirtest.Serve(t, "WEIR_TOKEN="+secret, "--grpc", addr, "--envoy-config", weirtest.File(t, "envoy.yaml", envoyFile))
	conn, err := grpc.NewClient(addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	ask := func(token string) (*rls.RateLimitResponse, error) {
		ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token)
		return rls.NewRateLimitServiceClient(conn).ShouldRateLimit(ctx, &rls.RateLimitRequest{Domain: "shop",
			Descriptors: []*common.RateLimitDescriptor{{Entries: []*common.RateLimitDescriptor_Entry{{Key: "user", Value: "alice"}}}}})
	}
	const question = `{"domain":"shop","descriptors":[{"entries":[{"key":"user","value":"alice"}]}]}`

	if _, err := ask("wrong"); status.Code(err) != codes.Unauthenticated && status.Code(err) != codes.PermissionDenied {
		t.Errorf("with a wrong token: got %v", err)
	}
	send(s.URL, "POST /json", question).want(t, 401)
	send(s.URL, "GET /healthcheck", "").want(t, 200)
	if res, err := ask(secret); res.GetOverallCode() != rls.RateLimitResponse_OK {
		t.Errorf("got %v, %v", res, err)
	}
	send(s.URL, "POST /json", question, "Authorization: Bearer "+secret).want(t, 200)
	send(s.URL, "POST /json", question, "Authorization: Bearer "+secret).want(t, 429)
	if metrics := send(s.AdminURL, "GET /metrics", "").body; !strings.Contains(metrics, `result="denied",rule="shop`) || strings.Contains(metrics, `rule="default"`) {
		t.Errorf("the metrics are not those of Envoy's rules alone: %s", metrics)
	}
	s.Signal(syscall.SIGHUP)
	awaitLog(t, s, "reloaded")
	if s.Signal(syscall.SIGTERM); s.Wait() != 0 {
		t.Error("the server did not end cleanly")
	}
}
