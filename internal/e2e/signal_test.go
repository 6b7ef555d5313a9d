package e2e

import (
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"

	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/internal/weirtest"
)

// slowRequest starts a proxy with one request in flight, which the application
// answers when finish is closed.
func slowRequest(t *testing.T, finish chan struct{}, flags ...string) (*weirtest.Server, chan reply) {
	arrived, done := make(chan struct{}), make(chan reply, 1)
	s := weirtest.Serve(t, append(flags, "--upstream", startApp(t, func(w http.ResponseWriter, r *http.Request) {
		close(arrived)
		select {
		case <-finish:
			sayOK(w, r)
		case <-r.Context().Done():
		}
	}))...)
	go func() { done <- send(s.URL, "GET /", "") }()
	<-arrived
	return s, done
}

func TestSIGTERMDrains(t *testing.T) {
	finish := make(chan struct{})
	s, done := slowRequest(t, finish)
	s.Signal(syscall.SIGTERM)
	testbed.Eventually(t, "the port to close", func() bool {
		conn, err := net.Dial("tcp", s.Addr)
		if err == nil {
			_ = conn.Close()
		}
		return err != nil
	})
	send(s.AdminURL, "GET /readyz", "").want(t, 503)
	send(s.AdminURL, "GET /healthz", "").want(t, 200)
	close(finish)
	if got, code := (<-done).want(t, 200), s.Wait(); got.body != "ok" || code != 0 {
		t.Errorf("got %q, and exit code %d", got.body, code)
	}
}

func TestDrainingEndsAtItsTimeout(t *testing.T) {
	s, done := slowRequest(t, nil, "--drain-timeout=10ms")
	s.Signal(syscall.SIGTERM)
	if got, code := <-done, s.Wait(); got.status == 200 || code != 0 || !strings.Contains(s.Output(), "cutting off") {
		t.Errorf("got %+v, and exit code %d", got, code)
	}
}

func TestExitGivesBackAWebSocketsLease(t *testing.T) {
	flags := []string{"--algorithm=concurrency", "--limit=1/hour", patient, "--store", testbed.StartRedis(t).URL(),
		"--upstream", startApp(t, func(w http.ResponseWriter, r *http.Request) {
			if c, err := websocket.Accept(w, r, nil); err == nil {
				_, _, _ = c.Read(r.Context())
				_ = c.CloseNow()
			}
		})}
	a, b := weirtest.Serve(t, flags...), weirtest.Serve(t, flags...)
	c, _, err := websocket.Dial(t.Context(), a.URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = c.CloseNow() }()
	send(b.URL, "GET /", "").want(t, 429)
	a.Signal(syscall.SIGTERM)
	a.Wait()
	send(b.URL, "GET /", "").want(t, http.StatusUpgradeRequired)
}

func TestReloadKeepsUseAndRefusesBadFiles(t *testing.T) {
	path := weirtest.File(t, "weir.yaml", `rules: [{name: a, limit: 5/day}]`)
	s := weirtest.Serve(t, "--config", path)
	rewrite := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	call(t, s, "/v1/check", `{"rule":"a","key":"k","cost":2}`, 200)
	s.Signal(syscall.SIGHUP)
	awaitLog(t, s, "policy reloaded")

	rewrite(`rules: [{name: a, limit: 9/day}]`)
	testbed.Eventually(t, "the new limit", func() bool { return remaining(t, s, "a", "k") == 7 })

	rewrite(`rules: [{name: a, limit: 99/day, count_status: [401]}]`)
	awaitLog(t, s, "count_status")
	if left := remaining(t, s, "a", "k"); left != 7 {
		t.Errorf("%d remain after a refused reload", left)
	}
}

func TestSIGHUPWithoutAFileIsHarmless(t *testing.T) {
	s := weirtest.Serve(t)
	s.Signal(syscall.SIGHUP)
	awaitLog(t, s, "no file to reload")
	send(s.URL, "GET /v1/auth", "").want(t, 200)
}
