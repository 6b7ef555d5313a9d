package dashboard

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
	"github.com/weir/weir/internal/testbed"
)

// tab is a page in headless Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openBrowser(t *testing.T) tab {
	opts := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testbed.Program(t, "chromium")), chromedp.DisableGPU, chromedp.WSURLReadTimeout(testbed.Patience),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel := context.WithTimeout(context.Background(), 3*testbed.Patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, opts...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	// A script's error, or anything that the security policy blocks, fails the test.
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.Source != "network" && m.Type != "debug" {
				t.Errorf("console: %s", m)
			}
		}
	}()
	t.Cleanup(func() { cancel(); <-done })
	return tab{t, ctx}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b tab) eval(expression string) string {
	b.t.Helper()
	s, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		b.t.Fatal(err)
	}
	return s
}

// sees waits until the element is on show and holds the text.
func (b tab) sees(selector, text string) {
	b.t.Helper()
	testbed.Eventually(b.t, fmt.Sprintf("%q in %s", text, selector), func() bool {
		return strings.Contains(b.eval(fmt.Sprintf("[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText)", selector)), text)
	})
}

func TestInABrowser(t *testing.T) {
	const (
		markup = `<img src=x onerror="document.title='run'">`
		secret = "sk-live-0123456789"
		token  = "sésame"
	)
	r := newRig(t)
	r.SetExample("curl -i http://127.0.0.1:8080/")
	users, apiKeys := r.limiter("users", login), r.limiter("<b>keys</b>", login)
	board := r.Handler(Token(token), Limiters(users, apiKeys))
	var away atomic.Bool
	mux := http.NewServeMux()
	mux.Handle("/users", httplimit.Middleware(users, httplimit.KeyBy(func(r *http.Request) string { return r.Header.Get("Who") }))(application))
	mux.Handle("/keys", httplimit.Middleware(apiKeys, httplimit.KeyByHeader("Who"))(application))
	mux.HandleFunc("/ops/limits/", func(w http.ResponseWriter, r *http.Request) {
		if away.Load() {
			panic(http.ErrAbortHandler)
		}
		board.ServeHTTP(w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	request := func(path, who string, n, want int) {
		t.Helper()
		var got int
		for range n {
			got = serve(mux, http.MethodGet, path, "", "Who", who).Code
		}
		if got != want {
			t.Fatalf("%s got %d, want %d", who, got, want)
		}
	}
	b := openBrowser(t)

	// The token is asked for, and outlasts a reload.
	b.do(chromedp.Navigate(server.URL + "/ops/limits"))
	b.sees("#sign-in", "Admin token")
	b.do(chromedp.KeyEvent("guess" + kb.Enter))
	b.sees("#token-error", "wrong")
	b.do(chromedp.SetValue(chromedp.CSS("#token"), token), chromedp.KeyEvent(kb.Enter))
	b.sees("#empty", "curl -i http://127.0.0.1:8080/")
	b.do(chromedp.Reload())
	b.sees("#empty", "No requests")

	// The offender appears by itself, as text, and is reset with the keyboard.
	request("/users", markup, 9, 429)
	request("/users", "bob", 3, 429)
	b.sees("#total-1", "8")
	b.sees("#offender-rows tr:first-child", markup)
	b.sees("#offender-rows tr:first-child", "Locked out · 1 h")
	b.do(chromedp.Focus(chromedp.CSS("#chart")), chromedp.KeyEvent(kb.End))
	b.sees("#readout", "shadow-denied")
	b.do(chromedp.KeyEvent(kb.Tab))
	request("/users", "bob", 20, 429) // the rows change places under the focus
	b.sees("#offender-rows tr:first-child", "bob")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.sees("#confirm", markup)
	b.do(chromedp.KeyEvent(kb.Tab + kb.Enter))
	b.sees("#toast", markup)
	b.sees("#offender-rows tr:last-child", "Allowed")
	request("/users", markup, 1, 200)
	request("/users", "bob", 1, 429)

	// A secret is listed masked, found by its value, and never on the page.
	request("/keys", secret, 3, 429)
	b.do(chromedp.Click(chromedp.CSS("#rules a:last-child")))
	b.sees("#rule-name", "<b>keys</b>")
	b.sees("#offender-rows", weir.SecretKey(secret))
	b.do(chromedp.SendKeys(chromedp.CSS("#key"), secret+kb.Enter))
	b.sees("#found", "0 of 2 left")
	b.do(chromedp.Click(chromedp.CSS("#offender-rows button")), chromedp.Click(chromedp.CSS("#confirm-yes")))
	b.sees("#found", "2 of 2 left")
	request("/keys", secret, 1, 200)
	if page := b.eval(`document.body.outerHTML + document.getElementById("key").value + location.href`); strings.Contains(page, secret) {
		t.Error("the page holds the secret")
	}

	b.do(chromedp.EmulateViewport(320, 640))
	if width := b.eval("document.documentElement.scrollWidth - document.documentElement.clientWidth"); width != "0" {
		t.Errorf("a narrow screen scrolls sideways by %s px", width)
	}
	if outside := b.eval(`performance.getEntriesByType("resource").map(e => e.name).filter(n => !n.startsWith(location.origin + "/ops/limits/"))`); outside != "" {
		t.Errorf("the page requested %s", outside)
	}

	away.Store(true)
	b.sees("#banner", "does not answer")
	away.Store(false)
	b.sees("#health", "In memory")
}
