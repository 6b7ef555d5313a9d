package envoy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/weir/weir/internal/testbed"
)

// The contestants.
const (
	Weir     = "weir"
	Upstream = "envoyproxy/ratelimit"
)

// gc is the same for both: their heaps are small, so the default collects often.
const gc = "GOGC=400"

// Programs holds the paths of the binaries.
type Programs struct {
	Weir     string
	Upstream string // envoyproxy/ratelimit's service_cmd
	Redis    string // redis-server
}

// server is one contestant with a Redis of its own, all on loopback.
type server struct {
	name                          string
	redisAddr, grpcAddr, httpAddr string
	redis, service                *exec.Cmd
	output                        bytes.Buffer // the service's; read it after stop
	conn                          *grpc.ClientConn
	pb.RateLimitServiceClient
}

// start serves the files in dir, and returns once it listens. metadata turns on
// response headers and dynamic metadata.
func start(ctx context.Context, p Programs, name, dir string, metadata bool) (*server, error) {
	addrs, err := freeAddrs(4)
	if err != nil {
		return nil, err
	}
	s := &server{name: name, redisAddr: addrs[0], grpcAddr: addrs[1], httpAddr: addrs[2]}
	s.redis = exec.Command(p.Redis, "--bind", "127.0.0.1", "--port", port(s.redisAddr), "--save", "")
	s.redis.Dir = dir
	if name == Weir {
		s.service = s.weir(p.Weir, dir, addrs[3], metadata)
	} else {
		s.service = s.upstream(p.Upstream, dir, addrs[3], metadata)
	}
	s.service.Stdout, s.service.Stderr = &s.output, &s.output
	if err = launch(ctx, s.redis, s.redisAddr); err == nil {
		err = launch(ctx, s.service, s.grpcAddr, s.httpAddr)
	}
	if err == nil {
		s.conn, err = grpc.NewClient(s.grpcAddr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	}
	if err != nil {
		s.stop()
		return nil, fmt.Errorf("starting %s: %w\n%s", name, err, &s.output)
	}
	s.RateLimitServiceClient = pb.NewRateLimitServiceClient(s.conn)
	return s, nil
}

// weir cannot fall back on memory, so every answer has come from Redis.
func (s *server) weir(program, dir, adminAddr string, metadata bool) *exec.Cmd {
	cmd := exec.Command(program, "serve", "--envoy-config", dir,
		"--grpc", s.grpcAddr, "--listen", s.httpAddr, "--admin", adminAddr,
		"--store", "redis://"+s.redisAddr, "--on-store-error", "deny", "--store-timeout", "30s")
	cmd.Env = []string{gc, fmt.Sprint("WEIR_ENVOY_HEADERS=", metadata), fmt.Sprint("WEIR_ENVOY_METADATA=", metadata)}
	return cmd
}

// upstream gets the settings under which it used the least CPU. With one
// connection its Redis client pipelines the most.
func (s *server) upstream(program, dir, debugAddr string, metadata bool) *exec.Cmd {
	cmd := exec.Command(program)
	cmd.Env = []string{
		"HOST=127.0.0.1", "GRPC_HOST=127.0.0.1", "DEBUG_HOST=127.0.0.1",
		"PORT=" + port(s.httpAddr), "GRPC_PORT=" + port(s.grpcAddr), "DEBUG_PORT=" + port(debugAddr),
		"RUNTIME_ROOT=" + filepath.Dir(dir), "RUNTIME_APPDIRECTORY=" + filepath.Base(dir), "RUNTIME_SUBDIRECTORY=.",
		"RUNTIME_WATCH_ROOT=false", "REDIS_SOCKET_TYPE=tcp", "REDIS_URL=" + s.redisAddr,
		fmt.Sprint("LIMIT_RESPONSE_HEADERS_ENABLED=", metadata), fmt.Sprint("RESPONSE_DYNAMIC_METADATA=", metadata),
		"USE_STATSD=false", "DISABLE_STATS=true", "LOG_LEVEL=error", "EXPIRATION_JITTER_MAX_SECONDS=0",
		"REDIS_POOL_SIZE=1", "REDIS_PIPELINE_WINDOW=150us", gc,
	}
	return cmd
}

// launch starts cmd and waits until it listens.
func launch(ctx context.Context, cmd *exec.Cmd, addrs ...string) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, testbed.Patience)
	defer cancel()
	for len(addrs) > 0 {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", addrs[0])
		switch {
		case err == nil:
			_, addrs = conn.Close(), addrs[1:]
		case ctx.Err() != nil:
			return err
		default:
			time.Sleep(10 * time.Millisecond)
		}
	}
	return nil
}

func (s *server) stop() {
	if s.conn != nil {
		_ = s.conn.Close()
	}
	for _, cmd := range []*exec.Cmd{s.service, s.redis} {
		if cmd.Process != nil {
			_ = cmd.Process.Kill()
			_ = cmd.Wait() // it reports the kill
		}
	}
}

func freeAddrs(n int) ([]string, error) {
	var addrs []string
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer l.Close()
		addrs = append(addrs, l.Addr().String())
	}
	return addrs, nil
}

func port(addr string) string { return addr[strings.LastIndexByte(addr, ':')+1:] }

// cpu returns the user and system time that a process has used. It needs Linux.
func cpu(cmd *exec.Cmd) (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	// The name, in parentheses, may hold spaces. The times are fields 14 and 15.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 13 {
		return 0, errors.New("/proc gives no CPU times")
	}
	var user, system time.Duration
	_, err = fmt.Sscan(fields[11]+" "+fields[12], &user, &system)
	const tick = 10 * time.Millisecond // USER_HZ is 100
	return (user + system) * tick, err
}
