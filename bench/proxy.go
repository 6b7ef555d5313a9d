package main

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/internal/weirtest"
)

// startNginx serves one location. zone may declare a limit_req_zone.
func startNginx(b *bed, zone, location string) (address string) {
	dir, addr := b.TempDir(), testbed.FreeAddr(b)
	config := filepath.Join(dir, "nginx.conf")
	must(os.WriteFile(config, fmt.Appendf(nil, `daemon off; pid %[1]s/pid; error_log %[1]s/errors crit; worker_processes auto; events {}
		http { access_log off; keepalive_requests 100000000; %[3]s
			client_body_temp_path %[1]s; proxy_temp_path %[1]s; fastcgi_temp_path %[1]s; uwsgi_temp_path %[1]s; scgi_temp_path %[1]s;
			server { listen %[2]s; location / { %[4]s } } }`, dir, addr, zone, location), 0o600))
	p := testbed.Start(b, exec.Command(testbed.Program(b, "nginx"), "-e", filepath.Join(dir, "errors"), "-c", config))
	b.Cleanup(func() { // a kill would leave its workers behind
		p.Signal(syscall.SIGTERM)
		p.Wait()
	})
	if !p.Listening(b, addr) {
		b.Fatal(p.Output())
	}
	return addr
}

func nginxProxy(b *bed, upstream, rate, burst string) string {
	return startNginx(b,
		"limit_req_zone $binary_remote_addr zone=z:10m rate="+rate+"; upstream app { server "+upstream+"; keepalive 128; keepalive_requests 100000000; }",
		"limit_req zone=z "+burst+`; limit_req_status 429; proxy_pass http://app; proxy_http_version 1.1; proxy_set_header Connection "";`)
}

// bareProxy is the standard library's proxy and no limiter. It keeps its
// connections, without which it would only measure the opening of new ones.
func bareProxy(b *bed, upstream string) string {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: upstream})
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 256}
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := &http.Server{Addr: testbed.FreeAddr(b), Handler: proxy, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.ListenAndServe() }()
	b.Cleanup(func() { _ = server.Close() })
	return server.Addr
}

func underWrk(b *bed, name string, allowed bool, start func() string) contestant {
	addr := sync.OnceValue(start)
	return contestant{name, func() result {
		out := string(made(exec.Command(testbed.Program(b, "wrk"), "-t1", "-c64", "-d2s", "http://"+addr()+"/").Output()))
		number := func(pattern string) float64 {
			if m := regexp.MustCompile(pattern).FindStringSubmatch(out); m != nil {
				return made(strconv.ParseFloat(m[1], 64))
			}
			return 0
		}
		all, refused := number(`(\d+) requests in`), number(`Non-2xx or 3xx responses: (\d+)`)
		if all == 0 || allowed && refused > 0 || !allowed && refused < all-2 || number(`Socket errors.*read (\d+)`) > 0 {
			panic(name + " did not decide as expected:\n" + out)
		}
		return result{value: number(`Requests/sec:\s+([\d.]+)`)}
	}}
}

func proxyRows(b *bed) []row {
	upstream := sync.OnceValue(func() string { return startNginx(b, "", `return 200 "ok";`) })
	ours := func(limit string, allowed bool) contestant {
		return underWrk(b, "Weir", allowed, func() string {
			return weirtest.Serve(b, "--limit", limit, "--upstream", "http://"+upstream()).Addr
		})
	}
	passing, denying := ours("100M/hour", true), ours("1/hour", false)
	bare := underWrk(b, "bare ReverseProxy", true, func() string { return bareProxy(b, upstream()) })
	return []row{
		{name: "allowed", unit: perSecond, target: 1, contestants: []contestant{passing, bare}},
		{name: "allowed, beside nginx", unit: perSecond, contestants: []contestant{passing,
			underWrk(b, "nginx", true, func() string { return nginxProxy(b, upstream(), "1000000r/s", "burst=1000000 nodelay") })}},
		{name: "denied, beside nginx", unit: perSecond, contestants: []contestant{denying,
			underWrk(b, "nginx", false, func() string { return nginxProxy(b, upstream(), "1r/m", "") })}},
	}
}
