package policy

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weir/weir"
)

var echo = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	if _, err := io.Copy(w, r.Body); err != nil {
		fmt.Fprint(w, err)
	}
})

const noKey = "ip:192.0.2.1"

// Each request has a stored key, and a text that Check takes for the same.
func TestKeys(t *testing.T) {
	user := WithValue("User", func(r *http.Request) string { return r.Header.Get("User") })
	for _, c := range []struct {
		key, text, want string
		request         []string
	}{
		{"ip", "::ffff:c000:201", "192.0.2.1", []string{"GET /"}},
		{"ip", "[2001:db8::9]:80", "2001:db8::/64", []string{"GET /", "Peer: [2001:db8::1]:1"}},
		{"global", "anything", "global", []string{"GET /"}},
		{"path", "/A/b/", "/a/b", []string{"GET /a/./%42"}},
		{"method", "get", "GET", []string{"HEAD /"}},
		{"host", "a.example", "a.example", []string{"GET /", "Host: A.example:80"}},
		{"HEADER:x-key", "K", weir.SecretKey("K"), []string{"GET /", "X-Key: K", "X-Key: K"}},
		{"header:X-Key", "", noKey, []string{"GET /", "X-Key: "}},
		{"header:X-Key", "", "400", []string{"GET /", "X-Key: a", "X-Key: b"}},
		{"header:X-Key", noKey, weir.SecretKey(noKey), []string{"GET /", "X-Key: " + noKey}},
		{"header:Authorization", "Bearer K", weir.SecretKey("Bearer K"), []string{"GET /", "Authorization: bEARER   K"}},
		{"query:k", "A b", weir.SecretKey("A b"), []string{"GET /?bad=%&%6B=A+b"}},
		{"query:k", "", "400", []string{"GET /?k=a&x=1;K=b"}},
		{"cookie:sid", "é", weir.SecretKey("é"), []string{"GET /", "Cookie: a=1", `Cookie: b=\; sid="%C3%A9"`}},
		{"cookie:sid", "", "400", []string{"GET /", "Cookie: sid=a; sid=b"}},
		{"form:user", " Alice", weir.SecretKey("alice"), []string{"POST /", "Body: user=ALICE"}},
		{"value:user", "a|b", "a|b", []string{"GET /", "User: a|b"}},
		{"value:user", noKey, weir.SecretKey(noKey), []string{"GET /", "User: " + noKey}},
		{"[value:user, method]", weir.Key("a|%", "GET"), "a%7C%25|GET", []string{"GET /", "User: a|%"}},
		{"[ip, query:k]", "192.0.2.1:5|a", weir.SecretKey("192.0.2.1", "a"), []string{"GET /?k=a"}},
		{"[path, query:k]", "", noKey, []string{"GET /"}},
		{"query:k, reveal: true", "A", "A", []string{"GET /?k=A"}},
	} {
		p := parse(t, "rules: [{name: r, limit: 1/s, key: "+c.key+"}]", user)
		equal(t, fmt.Sprint(c.key, c.request), keyOf(p, newRequest(c.request[0], c.request[1:]...)), c.want)
		if c.text != "" {
			equal(t, c.key+" given "+c.text, p.Rule("r").Check(c.text, "").Key, c.want)
		}
	}
	r := parse(t, "rules: [{name: r, limit: 1/s}]").Rule("r")
	equal(t, "text that only begins as an address", r.Check("10.0.0.1:alice", "").Key, "10.0.0.1:alice")
}

func TestAccountSpellings(t *testing.T) {
	const (
		form = "Content-Type: application/x-www-form-urlencoded"
		json = "Content-Type: application/json"
		mime = "Content-Type: multipart/form-data; boundary=B"
	)
	part := func(head, value string) string {
		return "--B\r\nContent-Disposition: form-data; " + head + "\r\n\r\n" + value + "\r\n"
	}
	for want, requests := range map[string][][]string{
		"alice": {
			{"/", form, "Body: pw=%&%75ser=%41lice"},
			{"/", form, "Body: user=+alice%09%00&user=ALICE&user="},
			{"/", form, "Body: a=1;USER[]=alice"},
			{"/", form, "Body: " + strings.Repeat("a&", 11_000) + "user=alice"},
			{"/?user=alice#x"},
			{"/", json, "Body: user=alice"},
			{"/", form, `Body: {"user":"alice"}`},
			{"/", "Body: \uFEFF \n" + `{"a":{"user":"x"},"\u0055ſer":"\uff21LİCE ","user":null}`},
			{"/", mime, "Body: " + part(`name="pw"`, "&user=x") + part(`name="user"`, "Alice") + "--B--"},
			{"/", mime, "Body: " + part("name=user\r\nContent-Transfer-Encoding: quoted-printable", "=61lice") + "--B--"},
		},
		"1000": {{"/", `Body: {"user":1000}`}, {"/", `Body: {"user":1e3}`}, {"/", `Body: {"user":"1000"}`}},
		noKey:  {{"/"}, {"/", "Body: other=1"}, {"/", `Body: {"user":" "}`}, {"/", "Body: {broken"}, {"/", "Body: \x00\x01"}},
		"400": {
			{"/?user=decoy", form, "Body: user=alice"},
			{"/?user=decoy", json, `Body: {"user":"alice"}`},
			{"/", json, `Body: {"user":"decoy","user":"alice"}`},
			{"/", json, `Body: {"user":"decoy","USER":"alice"}`},
			{"/", form, `Body: {"user":"decoy","a":"&user=alice&"}`},
			{"/", json, `Body: {"user":["alice"]}`},
			{"/", json, `Body: {"a":NaN,"user":"alice"}`},
			{"/", json, `Body: /**/{'\u0075ser':'alice'}`},
			{"/", json, `Body: {"user":"alice"} trailing`},
			{"/", json, mime, "Body: a"},
			{"/", mime, "Body: " + part("name=user", "alice")},
			{"/", mime, "Body: " + part("name=a; name=user", "alice") + "--B--"},
			{"/", "Content-Type: multipart/form-data", "Body: user=alice"},
			{"/", "Content-Type: text/plain, multipart/form-data; boundary=B", "Body: " + part("name=user", "alice") + "--B--"},
		},
		"413": {{"/", "Body: " + strings.Repeat(" ", defaultMaxBody) + "user=alice"}},
		"415": {{"/", "Content-Encoding: gzip", "Body: a"}, {"/", json, "Body: \xff\xfe{\x00"}},
	} {
		for _, source := range []string{"form", "json"} {
			p := parse(t, "rules: [{name: r, limit: 1/s, reveal: true, key: "+source+":user}]")
			for _, lines := range requests {
				r := newRequest("POST "+lines[0], lines[1:]...)
				what := fmt.Sprintf("%s %.100q", source, lines)
				equal(t, what, keyOf(p, r), want)
				body, _ := strings.CutPrefix(lines[len(lines)-1], "Body: ")
				equal(t, what+" is intact", serve(echo, r).Body.String() == body, len(lines) > 1)
			}
		}
	}
}

func TestNestedFields(t *testing.T) {
	for _, key := range []string{"json:user.email", "form:user[email]"} {
		p := parse(t, "rules: [{name: r, limit: 1/s, reveal: true, key: '"+key+"'}]")
		for _, body := range []string{`{"email":"x","User":{"email":"a"}}`, `{"user.email":"a"}`, "user%5Bemail%5D=a&user[pw]=x"} {
			equal(t, key+" in "+body, keyOf(p, newRequest("POST /", "Body: "+body)), "a")
		}
	}
	p := parse(t, "rules: [{name: r, limit: 1/s, reveal: true, key: json:user}]")
	equal(t, "a URL in JSON", keyOf(p, newRequest("POST /", `Body: {"user":"a","next":"/?b&user=c"}`)), "a")
}

func TestBodyTouchedByOthers(t *testing.T) {
	p := parse(t, "rules: [{name: r, limit: 1/s, reveal: true, key: form:user}]")
	r := newRequest("POST /", "Content-Type: application/x-www-form-urlencoded", "Body: user=alice")
	must(t, r.ParseForm())
	equal(t, "already parsed", keyOf(p, r), "alice")

	r = newRequest("POST /", "Body: user=alice")
	r.Body = http.MaxBytesReader(nil, r.Body, 3)
	equal(t, "an outer bound", keyOf(p, r), "413")

	r.Body = io.NopCloser(iotest.TimeoutReader(strings.NewReader("user=al")))
	equal(t, "cut short", keyOf(p, r), "400")
	equal(t, "the application reads", serve(echo, r).Body.String(), "user=al"+iotest.ErrTimeout.Error())
}

func TestPeekAndReset(t *testing.T) {
	policy := fmt.Sprintf(`
trusted_proxies: 192.0.2.1
rules:
  - name: r
    key: header:X-Key
    limit: 2/min
    lockout: 1h
    plans: {from: "header:X-Plan", limits: {pro: 3/hour}}
    overrides: {big: 4/day, "sha256:%x": 5/week}`, sha256.Sum256([]byte("hashed")))
	for _, c := range []struct {
		typed, want string
		lines       []string
	}{
		{"a", "2/min 0, 3/hour 3, ", []string{"X-Key: a"}},
		{weir.SecretKey("a"), "2/min 2, 3/hour 0, ", []string{"X-Key: a", "X-Plan: pro"}},
		{weir.SecretKey("big"), "4/day 0, ", []string{"X-Key: big"}},
		{"hashed", "5/1w 0, ", []string{"X-Key: hashed"}},
		{weir.SecretKey("hashed"), "5/1w 0, ", []string{"X-Key: hashed"}},
		{"192.0.2.1", "2/min 0, 3/hour 3, ", nil},
		{"192.0.2.9", "2/min 0, 3/hour 3, ", []string{"X-Key: 192.0.2.9"}},
		{"ip:2001:db8::/64", "2/min 0, 3/hour 3, ", []string{"Peer: [2001:db8::1]:1"}},
	} {
		p := parse(t, policy)
		allowed := passes(p, 9, "GET /", c.lines...)
		usages, err := p.Rule("r").Peek(t.Context(), c.typed)
		must(t, err)
		var got string
		for _, u := range usages {
			got += fmt.Sprintf("%s %d, ", u.Limit, u.Decision.Remaining)
			equal(t, "stored key", u.Key, keyOf(p, newRequest("GET /", c.lines...)))
		}
		equal(t, "peek "+c.typed, got, c.want)
		must(t, p.Rule("r").Reset(t.Context(), c.typed))
		equal(t, "after reset of "+c.typed, passes(p, 9, "GET /", c.lines...), allowed)
	}
}

func TestParseReceipt(t *testing.T) {
	p := parse(t, `
rules:
  - {name: a, api_only: true, limit: 10/min, count_status: 401, plans: {limits: {pro: 100/month, top: unlimited}}}
  - {name: b, api_only: true, limit: 10/min}`)
	checks := []weir.Check{p.Rule("a").Check("alice", "pro")}
	_, err := weir.AllowAll(t.Context(), checks)
	must(t, err)
	receipt, err := p.Rule("a").ParseReceipt(checks[0].Receipt.String())
	must(t, err)
	_, err = receipt.Settle(t.Context(), 40)
	must(t, err)
	usages, err := p.Rule("a").Peek(t.Context(), "alice")
	must(t, err)
	equal(t, "left on the plan", usages[1].Decision.Remaining, 60)
	_, err = p.Rule("b").ParseReceipt(checks[0].Receipt.String())
	equal(t, "another rule's", errors.Is(err, weir.ErrForeignReceipt), true)
}

func FuzzBody(f *testing.F) {
	f.Add("application/json", `{"a":{"b":"c"},"A":{"b":1e3}}`)
	f.Add("", "a[b]=c;d=%")
	f.Add("multipart/form-data; boundary=B", "--B\r\nContent-Disposition: form-data; name=a.b\r\n\r\nc\r\n--B--")
	p := parse(f, "rules: [{name: r, limit: 1/s, key: json:a.b}]")
	f.Fuzz(func(t *testing.T, contentType, body string) {
		r := newRequest("POST /", "Content-Type: "+contentType, "Body: "+body)
		if key := keyOf(p, r); !isStored(key) && !strings.HasPrefix(key, "4") {
			t.Errorf("neither a masked key nor the client's fault: %s", key)
		}
		equal(t, "body", serve(echo, r).Body.String(), body)
	})
}
