// Package testbed starts the real programs that Weir's tests run against, on
// free loopback ports, and ends them with the test.
package testbed

import (
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Patience bounds every wait for another process. Only a failing test meets it.
const Patience = 60 * time.Second

// Program finds an installed program. A variable such as TEST_REDIS_SERVER
// names another build. A missing program fails the test; it never skips.
func Program(t testing.TB, name string) string {
	t.Helper()
	if path := os.Getenv("TEST_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))); path != "" {
		return path
	}
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	t.Fatalf("%s is not installed: `make test` installs it", name)
	return ""
}

var claimed sync.Map

// FreeAddr returns a loopback address that nothing listens on.
func FreeAddr(t testing.TB) string {
	t.Helper()
	return freeAddr(t, 0)
}

// freeAddr finds a port that is free, as is the one at the given distance.
// Both lie below the range from which systems pick ports for outgoing
// connections, which could otherwise take one before its server has started.
func freeAddr(t testing.TB, distance int) string {
	t.Helper()
	for range 1000 {
		port := 10_000 + rand.IntN(22_000-distance)
		if claim(port) && (distance == 0 || claim(port+distance)) {
			return "127.0.0.1:" + strconv.Itoa(port)
		}
	}
	t.Fatal("no free port on loopback")
	return ""
}

// claim binds the UDP port of the same number for as long as this process
// lives, which keeps other test processes from choosing it too.
func claim(port int) bool {
	addr := "127.0.0.1:" + strconv.Itoa(port)
	mark, err := net.ListenPacket("udp", addr)
	if err != nil {
		return false
	}
	claimed.Store(port, mark)
	l, err := net.Listen("tcp", addr)
	return err == nil && l.Close() == nil
}

// Eventually polls until done reports true, and fails the test after Patience.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Process is a program that a test started.
type Process struct {
	Cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// Start runs cmd until the test ends. Its output is shown if the test fails.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{Cmd: cmd, log: filepath.Join(t.TempDir(), "output"), exited: make(chan struct{})}
	out, err := os.Create(p.log)
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	cmd.Stdout, cmd.Stderr = out, out
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // the status is in ProcessState
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if output := p.Output(); t.Failed() {
			t.Logf("%s said:\n%s", filepath.Base(cmd.Path), output[max(len(output)-4000, 0):])
		}
	})
	return p
}

// Output returns what the program has printed so far.
func (p *Process) Output() string {
	b, _ := os.ReadFile(p.log)
	return string(b)
}

// Exited reports whether the program has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Signal sends sig, if the program still runs.
func (p *Process) Signal(sig os.Signal) { _ = p.Cmd.Process.Signal(sig) }

// Wait returns the exit code once the program has ended.
func (p *Process) Wait() int {
	<-p.exited
	return p.Cmd.ProcessState.ExitCode()
}

// Kill ends the program at once.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	p.Wait()
}

// Listening waits until addr accepts connections, and reports false if the
// program ends first.
func (p *Process) Listening(t testing.TB, addr string) bool {
	t.Helper()
	Eventually(t, "a listener on "+addr, func() bool {
		conn, err := net.Dial("tcp", addr)
		if err == nil {
			_ = conn.Close()
		}
		return err == nil || p.Exited()
	})
	return !p.Exited()
}
