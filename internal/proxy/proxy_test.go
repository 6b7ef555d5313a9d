package proxy

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/http/httputil"
	"net/textproto"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
	"github.com/weir/weir/internal/testbed"
)

// bothTransports are methods that take the direct and the general transport,
// since these tests send each PUT with Expect.
var bothTransports = []string{http.MethodGet, http.MethodPut}

func limited(t testing.TB, upstream string, trusted bool, count int64) http.Handler {
	t.Helper()
	u, err := ParseUpstream(upstream)
	if err != nil {
		t.Fatal(err)
	}
	limiter, err := weir.New("default", weir.Limit{Count: count, Per: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	return httplimit.Middleware(limiter)(New(u, func(string) bool { return trusted }, slog.New(slog.DiscardHandler)))
}

func serve(t testing.TB, h http.Handler) *httptest.Server {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s
}

// front returns a proxy, limited to 1000 an hour, before app.
func front(t *testing.T, app http.HandlerFunc) *httptest.Server {
	return serve(t, limited(t, serve(t, app).URL, false, 1000))
}

func do(ctx context.Context, t *testing.T, method, url string, body io.Reader) *http.Response {
	t.Helper()
	req, _ := http.NewRequestWithContext(ctx, method, url, body)
	if method == http.MethodPut {
		req.Header.Set("Expect", "100-continue")
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = res.Body.Close() })
	return res
}

func text(t *testing.T, r io.Reader) string {
	t.Helper()
	b, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(b)
}

// raw sends the lines of a request as they are, and returns the answer's body.
func raw(t *testing.T, s *httptest.Server, lines ...string) string {
	t.Helper()
	conn, err := net.Dial("tcp", s.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if strings.HasPrefix(lines[0], http.MethodPut) {
		lines = append(lines, "Expect: 100-continue")
	}
	fmt.Fprint(conn, strings.Join(lines, "\r\n"), "\r\n\r\n")
	res, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	return text(t, res.Body)
}

// scripted is an upstream that leaves each request's answer to reply.
func scripted(t *testing.T, reply func(net.Conn, *http.Request)) *httptest.Server {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go func() {
				defer conn.Close()
				r := bufio.NewReader(conn)
				for req, err := http.ReadRequest(r); err == nil; req, err = http.ReadRequest(r) {
					reply(conn, req)
				}
			}()
		}
	}()
	return serve(t, limited(t, l.Addr().String(), false, 1000))
}

const okAnswer = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"

func TestUpstreamGetsTheRequestAsSent(t *testing.T) {
	s := front(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Host, " ", r.RequestURI, " ", r.Header["User-Agent"], r.Header["Accept-Encoding"])
	})
	for _, method := range bothTransports {
		for _, c := range [][2]string{
			{"/"}, {"/a//b/../c/./"}, {"//double"}, {"/a%2Fb/%7euser;v=1"}, {"/x?"}, {"/a%2Fb|{c}/é"}, {"/q?b=2&a=1;c=%zz&+=%20"},
			{"//a%2F|b", "http://api.example:81//a%2F|b"},
		} {
			sent, want := c[0], c[0]
			if c[1] != "" {
				want = c[1]
			}
			if got := raw(t, s, method+" "+sent+" HTTP/1.1", "Host: api.example:81"); got != "api.example:81 "+want+" [] []" {
				t.Errorf("%s %s arrived as %s", method, sent, got)
			}
		}
	}
}

func TestForwardingHeadersPassOnlyFromTrustedPeers(t *testing.T) {
	app := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := r.Header
		fmt.Fprint(w, h["X-Forwarded-For"], h["X-Forwarded-Host"], h["X-Forwarded-Proto"], h["Forwarded"], h["X-Real-Ip"])
	}))
	for trusted, want := range map[bool]string{
		false: "[127.0.0.1] [inner] [http] [] []",
		true:  "[192.0.2.1, 127.0.0.1] [outer] [https] [for=192.0.2.1] [192.0.2.1]",
	} {
		got := raw(t, serve(t, limited(t, app.URL, trusted, 10)), "GET / HTTP/1.1", "Host: inner", "X-Forwarded-For: 192.0.2.1",
			"X-Forwarded-Host: outer", "X-Forwarded-Proto: https", "Forwarded: for=192.0.2.1", "X-Real-IP: 192.0.2.1")
		if got != want {
			t.Errorf("trusted %t: got %s, want %s", trusted, got, want)
		}
	}
}

func TestHeadersSurviveEarlyHints(t *testing.T) {
	s := front(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Link", "</a.css>; rel=preload")
		w.WriteHeader(http.StatusEarlyHints)
		w.Header()["Content-Type"] = nil
		fmt.Fprint(w, "<html>")
	})
	for _, method := range bothTransports {
		var hints []string
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got1xxResponse: func(_ int, h textproto.MIMEHeader) error {
			hints = append(hints, h["Link"]...)
			return nil
		}})
		h := do(ctx, t, method, s.URL, nil).Header
		if len(hints) != 1 || !slices.Equal(h["X-Ratelimit-Limit"], []string{"1000"}) || len(h["Ratelimit"]) != 1 || h["Content-Type"] != nil {
			t.Errorf("%s: hints %v, headers %v", method, hints, h)
		}
	}
}

func TestHeadersSurviveContinue(t *testing.T) {
	s := front(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, text(t, r.Body)) })
	res := do(t.Context(), t, http.MethodPut, s.URL, strings.NewReader("upload"))
	if got := text(t, res.Body); got != "upload" || res.Header.Get("X-Ratelimit-Remaining") != "999" {
		t.Errorf("got %q with %v", got, res.Header)
	}
}

func TestClientHearsOfTheTighterLimitOnly(t *testing.T) {
	s := front(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-RateLimit-Limit", "5000")
		w.Header().Set("X-RateLimit-Remaining", r.URL.RawQuery)
	})
	for theirs, want := range map[string]string{"4000": "[1000] 1", "": "[1000] 1", "3": "[5000] 0"} {
		h := do(t.Context(), t, http.MethodGet, s.URL+"?"+theirs, nil).Header
		if got := fmt.Sprint(h["X-Ratelimit-Limit"], len(h["Ratelimit"])); got != want || len(h["X-Ratelimit-Remaining"]) != 1 {
			t.Errorf("upstream has %q left: got %v, want %s", theirs, h, want)
		}
	}
}

func TestStreamsUntilTheClientLeaves(t *testing.T) {
	ended := make(chan struct{})
	s := front(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "first")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		ended <- struct{}{}
	})
	for _, method := range bothTransports {
		res := do(t.Context(), t, method, s.URL, nil)
		if line, err := bufio.NewReader(res.Body).ReadString('\n'); line != "first\n" {
			t.Fatalf("%s: read %q, %v", method, line, err)
		}
		_ = res.Body.Close()
		<-ended
	}
}

func TestStreamsBothWaysAtOnce(t *testing.T) {
	s := front(t, func(w http.ResponseWriter, r *http.Request) {
		rc := http.NewResponseController(w)
		_ = rc.EnableFullDuplex()
		for lines := bufio.NewScanner(r.Body); lines.Scan(); _ = rc.Flush() {
			fmt.Fprintln(w, lines.Text())
		}
	})
	upload, send := io.Pipe()
	defer send.Close()
	go fmt.Fprintln(send, "one")
	echo := bufio.NewScanner(do(t.Context(), t, http.MethodPost, s.URL, upload).Body)
	for _, step := range [][2]string{{"one", "two"}, {"two", "three"}} {
		if !echo.Scan() || echo.Text() != step[0] {
			t.Fatalf("read %q, want %q", echo.Text(), step[0])
		}
		fmt.Fprintln(send, step[1])
	}
}

func TestBodiesArriveWhole(t *testing.T) {
	s := front(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.ContentLength, " ", text(t, r.Body)) })
	for _, size := range []int{0, 1, maxDirectBody, maxDirectBody + 1, 1 << 20} {
		sent := strings.Repeat("0123456789", size/10+1)[:size]
		if text(t, do(t.Context(), t, http.MethodPost, s.URL, strings.NewReader(sent)).Body) != fmt.Sprint(size, " ", sent) {
			t.Errorf("a body of %d bytes changed on the way", size)
		}
	}
}

func TestTrailers(t *testing.T) {
	s := front(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Trailer", "Checksum")
		fmt.Fprint(w, "body")
		w.Header().Set("Checksum", "abc")
	})
	res := do(t.Context(), t, http.MethodGet, s.URL, nil)
	if got := text(t, res.Body); got != "body" || res.Trailer.Get("Checksum") != "abc" {
		t.Errorf("got %q with trailer %v", got, res.Trailer)
	}
}

func TestWebSocket(t *testing.T) {
	s := front(t, func(w http.ResponseWriter, r *http.Request) {
		if c, err := websocket.Accept(w, r, nil); err == nil {
			defer func() { _ = c.CloseNow() }()
			kind, message, _ := c.Read(r.Context())
			_ = c.Write(r.Context(), kind, message)
		}
	})
	c, res, err := websocket.Dial(t.Context(), s.URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = c.CloseNow() }()
	_ = c.Write(t.Context(), websocket.MessageText, []byte("hello"))
	if _, got, err := c.Read(t.Context()); string(got) != "hello" || res.Header.Get("X-Ratelimit-Remaining") != "999" {
		t.Errorf("read %q, %v, with %v", got, err, res.Header)
	}
}

func TestBrokenUpstreamIs502(t *testing.T) {
	proxies := map[string]*httptest.Server{"dead": serve(t, limited(t, testbed.FreeAddr(t), false, 1000))}
	for name, answer := range map[string]string{
		"silent":          "",
		"not HTTP":        "SSH-2.0\r\n",
		"endless header":  "HTTP/1.1 200 OK\r\n" + strings.Repeat("A: "+strings.Repeat("a", 1000)+"\r\n", 1100) + "\r\n",
		"unasked upgrade": "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: x\r\n\r\n",
	} {
		proxies[name] = scripted(t, func(c net.Conn, _ *http.Request) {
			fmt.Fprint(c, answer)
			_ = c.Close()
		})
	}
	for name, s := range proxies {
		for _, method := range bothTransports {
			if res := do(t.Context(), t, method, s.URL, nil); res.StatusCode != http.StatusBadGateway || len(res.Header["X-Ratelimit-Limit"]) != 1 {
				t.Errorf("%s, %s: got %s with %v", name, method, res.Status, res.Header)
			}
		}
	}
}

func TestTruncatedBodyIsNotPassedOffAsWhole(t *testing.T) {
	s := scripted(t, func(c net.Conn, _ *http.Request) {
		fmt.Fprint(c, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n")
		_ = c.Close()
	})
	if got, err := io.ReadAll(do(t.Context(), t, http.MethodGet, s.URL, nil).Body); err == nil {
		t.Errorf("read %q without an error", got)
	}
}

func TestStrayBytesReachNoOtherClient(t *testing.T) {
	const stray = "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nsecret"
	answered := make(chan net.Conn, 1)
	s := scripted(t, func(c net.Conn, r *http.Request) {
		if r.URL.Path == "/together" {
			fmt.Fprint(c, okAnswer+stray)
			return
		}
		if fmt.Fprint(c, okAnswer); r.URL.Path == "/later" {
			answered <- c
		}
	})
	for _, path := range []string{"/together", "/", "/later", "/"} {
		if got := text(t, do(t.Context(), t, http.MethodGet, s.URL+path, nil).Body); got != "ok" {
			t.Fatalf("%s got %q", path, got)
		}
		if path == "/later" {
			fmt.Fprint(<-answered, stray)
		}
	}
}

func TestOnlyAGetIsResentOnceIfAReusedConnectionCloses(t *testing.T) {
	var drops, seen atomic.Int64
	s := scripted(t, func(c net.Conn, _ *http.Request) {
		if seen.Add(1); drops.Add(-1) >= 0 {
			_ = c.Close()
		}
		fmt.Fprint(c, okAnswer)
	})
	for _, step := range []struct {
		method              string
		drops, status, seen int64
	}{{"GET", 0, 200, 1}, {"GET", 1, 200, 2}, {"GET", 5, 502, 2}, {"POST", 0, 200, 1}, {"POST", 1, 502, 1}} {
		drops.Store(step.drops)
		seen.Store(0)
		if res := do(t.Context(), t, step.method, s.URL, nil); int64(res.StatusCode) != step.status || seen.Load() != step.seen {
			t.Errorf("%+v: got %s after %d tries", step, res.Status, seen.Load())
		}
	}
}

func TestConnectionsAreReusedAndAnswersNotMixed(t *testing.T) {
	var peers sync.Map
	s := front(t, func(w http.ResponseWriter, r *http.Request) {
		peers.Store(r.RemoteAddr, true)
		fmt.Fprint(w, strings.Repeat(r.URL.Path, 2000))
	})
	const callers = 8
	var wg sync.WaitGroup
	for caller := range callers {
		wg.Go(func() {
			for i := range 30 {
				path := fmt.Sprintf("/%d/%d", caller, i)
				do(t.Context(), t, http.MethodHead, s.URL+path, nil)
				if text(t, do(t.Context(), t, http.MethodGet, s.URL+path, nil).Body) != strings.Repeat(path, 2000) {
					t.Errorf("%s got another answer", path)
				}
			}
		})
	}
	wg.Wait()
	opened := 0
	for range peers.Range {
		opened++
	}
	if opened > 3*callers {
		t.Errorf("%d callers opened %d connections", callers, opened)
	}
}

func TestParseUpstream(t *testing.T) {
	for text, want := range map[string]string{
		"localhost:3000": "http://localhost:3000", "HTTPS://app.example/": "https://app.example", "http://[::1]:80": "http://[::1]:80",
		"3000": "", ":3000": "", "ftp://a": "", "http://a:99999": "", "http://a/base": "", "http://u:hunter2@a": "", "http://u:hunter2@a:x": "",
	} {
		u, err := ParseUpstream(text)
		if err == nil && u.String() != want || err != nil && (want != "" || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s: got %v, %v; want %q", text, u, err, want)
		}
	}
}

// BenchmarkProxy sets the proxy with a limiter beside a ReverseProxy that has
// the same Transport and buffers, and no limiter.
func BenchmarkProxy(b *testing.B) {
	app := serve(b, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "ok") }))
	u, _ := url.Parse(app.URL)
	bare := httputil.NewSingleHostReverseProxy(u)
	bare.Transport, bare.BufferPool = &http.Transport{MaxIdleConnsPerHost: maxIdle, DisableCompression: true}, new(buffers)
	for name, h := range map[string]http.Handler{"bare": bare, "weir": limited(b, app.URL, false, weir.MaxCount)} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetParallelism(16)
			b.RunParallel(func(pb *testing.PB) {
				for r := httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/", nil); pb.Next(); {
					w := httptest.NewRecorder()
					if h.ServeHTTP(w, r); w.Code != http.StatusOK {
						b.Error(w.Code)
					}
				}
			})
		})
	}
}
