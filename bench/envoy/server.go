// Package envoy sets Weir beside envoyproxy/ratelimit, both on Redis. [Trial]
// measures them, and the package's tests hold their answers equal.
package envoy

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/internal/weirtest"
)

// The contestants.
const (
	Weir     = "Weir"
	Upstream = "envoyproxy/ratelimit"
)

// gc is the same for both: their heaps are small, so the default collects often.
const gc = "GOGC=400"

// server is one contestant with a Redis of its own, all on loopback.
type server struct {
	name               string
	grpcAddr, httpAddr string
	redis              *testbed.Redis
	service            *testbed.Process
	pb.RateLimitServiceClient
}

// start serves the files in dir, and returns once it listens. metadata turns on
// response headers and dynamic metadata.
func start(t testing.TB, name, dir string, metadata bool) *server {
	s := &server{name: name, redis: testbed.StartRedis(t), grpcAddr: testbed.FreeAddr(t), httpAddr: testbed.FreeAddr(t)}
	command := s.upstream
	if name == Weir {
		command = s.weir
	}
	s.service = testbed.Start(t, command(t, dir, metadata))
	if !s.service.Listening(t, s.grpcAddr) || !s.service.Listening(t, s.httpAddr) {
		t.Fatal(name, " did not start: ", s.service.Output())
	}
	conn, err := grpc.NewClient(s.grpcAddr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	s.RateLimitServiceClient = pb.NewRateLimitServiceClient(conn)
	return s
}

// weir cannot fall back on memory, so every answer has come from Redis.
func (s *server) weir(t testing.TB, dir string, metadata bool) *exec.Cmd {
	cmd := exec.Command(weirtest.Binary(t), "serve", "--envoy-config", dir,
		"--grpc", s.grpcAddr, "--listen", s.httpAddr, "--admin", testbed.FreeAddr(t),
		"--store", s.redis.URL(), "--on-store-error", "deny", "--store-timeout", "30s")
	cmd.Env = []string{gc, fmt.Sprint("WEIR_ENVOY_HEADERS=", metadata), fmt.Sprint("WEIR_ENVOY_METADATA=", metadata)}
	return cmd
}

// upstream gets the settings under which it used the least CPU. With one
// connection its Redis client pipelines the most.
func (s *server) upstream(t testing.TB, dir string, metadata bool) *exec.Cmd {
	cmd := exec.Command(testbed.Program(t, "service_cmd"))
	cmd.Env = []string{
		"HOST=127.0.0.1", "GRPC_HOST=127.0.0.1", "DEBUG_HOST=127.0.0.1",
		"PORT=" + port(s.httpAddr), "GRPC_PORT=" + port(s.grpcAddr), "DEBUG_PORT=" + port(testbed.FreeAddr(t)),
		"RUNTIME_ROOT=" + filepath.Dir(dir), "RUNTIME_APPDIRECTORY=" + filepath.Base(dir), "RUNTIME_SUBDIRECTORY=.",
		"RUNTIME_WATCH_ROOT=false", "REDIS_SOCKET_TYPE=tcp", "REDIS_URL=" + s.redis.Addr,
		fmt.Sprint("LIMIT_RESPONSE_HEADERS_ENABLED=", metadata), fmt.Sprint("RESPONSE_DYNAMIC_METADATA=", metadata),
		"USE_STATSD=false", "DISABLE_STATS=true", "LOG_LEVEL=error", "EXPIRATION_JITTER_MAX_SECONDS=0",
		"REDIS_POOL_SIZE=1", "REDIS_PIPELINE_WINDOW=150us", gc,
	}
	return cmd
}

func port(addr string) string { return addr[strings.LastIndexByte(addr, ':')+1:] }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
