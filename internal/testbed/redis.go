package testbed

import (
	"net"
	"os/exec"
	"testing"

	"github.com/redis/go-redis/v9"
)

// Redis is a redis-server that keeps nothing on disk.
type Redis struct {
	*Process
	Addr string
	dir  string
	args []string
}

// StartRedis starts a server with any further command-line arguments.
func StartRedis(t testing.TB, args ...string) *Redis {
	t.Helper()
	r := &Redis{Addr: FreeAddr(t), dir: t.TempDir(), args: args}
	r.Restart(t)
	return r
}

// Restart kills the server, if it runs, and starts it empty on the same port.
func (r *Redis) Restart(t testing.TB) {
	t.Helper()
	if r.Process != nil {
		r.Kill()
	}
	_, port, _ := net.SplitHostPort(r.Addr)
	args := []string{"--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", r.dir}
	r.Process = Start(t, exec.Command(Program(t, "redis-server"), append(args, r.args...)...))
	if !r.Listening(t, r.Addr) {
		t.Fatal("redis-server did not start")
	}
}

// URL returns the server's redis:// URL.
func (r *Redis) URL() string { return "redis://" + r.Addr }

// Client returns a client with go-redis's defaults, closed with the test.
func (r *Redis) Client(t testing.TB) *redis.Client {
	c := redis.NewClient(&redis.Options{Addr: r.Addr})
	t.Cleanup(func() { _ = c.Close() })
	return c
}
