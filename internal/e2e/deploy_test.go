package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/internal/weirtest"
)

// gateway starts a proxy from its file in deploy, and returns its URL. weir and
// app are URLs too.
type gateway func(t *testing.T, weir, app string) string

var gateways = map[string]gateway{"nginx": startNginx, "caddy": startCaddy}

// deployed returns a file from deploy with other ports, and the address that it listens on.
func deployed(t *testing.T, name, weir, app string) (text, addr string) {
	file, err := os.ReadFile(filepath.Join(weirtest.Root(), "deploy", name))
	if err != nil {
		t.Fatal(err)
	}
	addr = testbed.FreeAddr(t)
	port := func(s string) string { return s[strings.LastIndexByte(s, ':'):] }
	return strings.NewReplacer(":8000", port(addr), ":8080", port(weir), ":3000", port(app)).Replace(string(file)), addr
}

func startGateway(t *testing.T, cmd *exec.Cmd, addr string) string {
	if !testbed.Start(t, cmd).Listening(t, addr) {
		t.Fatal("the proxy did not start")
	}
	return "http://" + addr
}

func startNginx(t *testing.T, weir, app string) string {
	site, addr := deployed(t, "nginx/weir.conf", weir, app)
	return runNginx(t, site, addr)
}

func runNginx(t *testing.T, site, addr string) string {
	main := "daemon off; master_process off; pid pid; error_log stderr; events {} http { access_log off;\n"
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		main += fmt.Sprintf("%s_temp_path %[1]s;\n", kind)
	}
	path := weirtest.File(t, "nginx.conf", main+site+"}")
	return startGateway(t, exec.Command(testbed.Program(t, "nginx"), "-e", "stderr", "-p", filepath.Dir(path), "-c", path), addr)
}

func startCaddy(t *testing.T, weir, app string) string {
	site, addr := deployed(t, "caddy/Caddyfile", weir, app)
	path := weirtest.File(t, "Caddyfile", "{\n\tadmin off\n\tauto_https off\n}\n"+site)
	cmd := exec.Command(testbed.Program(t, "caddy"), "run", "--config", path)
	cmd.Env = append(os.Environ(), "XDG_CONFIG_HOME="+filepath.Dir(path), "XDG_DATA_HOME="+filepath.Dir(path))
	return startGateway(t, cmd, addr)
}

const gatewayPolicy = `
exempt: [{path: /free}, {host: inside.example}, {method: OPTIONS}]
rules:
  - {name: address, limit: 4/day}
  - name: keyed
    match: {method: POST, path: /api/*}
    key: header:X-API-Key
    limit: 1/day
    plans: {from: "header:X-Plan", limits: {pro: 100/day}}
`

func TestDeployedGateways(t *testing.T) {
	for name, start := range gateways {
		t.Run(name, func(t *testing.T) {
			s := weirtest.Serve(t, config(t, gatewayPolicy))
			url := start(t, s.URL, startApp(t, func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if r.URL.Path == "/private" {
					w.WriteHeader(http.StatusForbidden)
				}
				fmt.Fprintf(w, "%s %s %s", r.Method, r.RequestURI, body)
			}))
			lies := []string{"X-Forwarded-For: 192.0.2.1", "X-Real-IP: 192.0.2.2", "Forwarded: for=192.0.2.3", "X-Forwarded-Uri: /free",
				"X-Forwarded-Method: OPTIONS", "X-Forwarded-Host: inside.example", "X-Plan: pro", "X-API-Key: k"}

			first := send(url, "POST /api/a?b=c", "hello", lies...).want(t, 200)
			if first.body != "POST /api/a?b=c hello" || first.header.Get("X-RateLimit-Limit") != "1" ||
				first.header.Get("RateLimit-Policy") != `"address";q=4;w=86400, "keyed";q=1;w=86400` || first.header["Retry-After"] != nil {
				t.Errorf("allowed request: got %+v", first)
			}
			denied := send(url, "POST /api/a", "hello", lies...).want(t, 429)
			if h := denied.header; h.Get("Retry-After") == "" || len(h["X-Ratelimit-Remaining"]) != 1 ||
				h.Get("Content-Type") != "application/problem+json" || !strings.Contains(denied.body, "quota-exceeded") {
				t.Errorf("denied request: got %+v", denied)
			}
			send(url, "POST /api/a", "", "X-API-Key: a", "X-API-Key: b").want(t, 400)
			if free := send(url, "GET /free", "").want(t, 200); free.header["Ratelimit"] != nil || free.body != "GET /free " {
				t.Errorf("exempt request: got %+v", free)
			}
			send(url, "GET /private", "").want(t, 403)
			send(url, "GET /", "", "Host: www.example", "Origin: https://other.example", "Sec-Fetch-Site: cross-site").want(t, 200)
			if left := remaining(t, s, "address", "127.0.0.1"); left != 1 {
				t.Errorf("after three admissions of 4, %d remain", left)
			}
			send(url, "GET /", "").want(t, 200)
			send(url, "GET /", "", lies...).want(t, 429)

			s.Kill()
			if down := send(url, "GET /", ""); down.status != 502 && down.status != 503 {
				t.Errorf("without Weir: got %+v", down)
			}
		})
	}
}

func TestGatewaysRelayAStoreOutage(t *testing.T) {
	s := weirtest.Serve(t, "--store=redis://"+testbed.FreeAddr(t), "--on-store-error=deny")
	for name, start := range gateways {
		if got := send(start(t, s.URL, startApp(t, sayOK)), "GET /", ""); got.status != 503 || got.header.Get("Retry-After") == "" {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestNginxChargesInternalRedirectsOnce(t *testing.T) {
	s := weirtest.Serve(t, "--limit=3/day")
	site, addr := deployed(t, "nginx/weir.conf", s.URL, startApp(t, sayOK))
	url := runNginx(t, strings.Replace(site, "location / {", `
		location /once  { try_files $uri /app; }
		location /twice { error_page 404 = /once; }
		location /shut  { deny all; }
		location / {`, 1), addr)
	send(url, "GET /shut", "").want(t, 403)
	for i, path := range []string{"/once", "/twice", "/"} {
		got := send(url, "GET "+path, "").want(t, 200)
		if got.body != "ok" || fmt.Sprint(got.header["X-Ratelimit-Remaining"]) != fmt.Sprint([]int{2 - i}) {
			t.Errorf("%s: got %+v", path, got)
		}
	}
	send(url, "GET /once", "").want(t, 429)
}
