package accesslog

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/clientip"
	"github.com/weir/weir/internal/testbed"
)

const nginxConfig = `daemon off; master_process off; pid nginx.pid; events {}
http {
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  log_format full '$host $remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
    '"$http_referer" "$http_user_agent" "$http_x_forwarded_for"';
  log_format json escape=json '{"time":"$time_iso8601","remote_addr":"$remote_addr","host":"$host",'
    '"request":"$request","status":$status,"http_user_agent":"$http_user_agent",'
    '"http_x_forwarded_for":"$http_x_forwarded_for","http_x_api_key":"$http_x_api_key"}';
  server {
    listen %s;
    access_log combined.log; access_log full.log full; access_log json.log json;
    return 401;
  }
}`

const caddyConfig = `{
	admin off
}
http://:%s {
	bind 127.0.0.1
	log {
		output file caddy.log
	}
	respond 401
}`

func TestNginx(t *testing.T) {
	dir, addr := t.TempDir(), testbed.FreeAddr(t)
	cmd := exec.Command(testbed.Program(t, "nginx"), "-p", dir, "-e", "stderr", "-c", "config")
	serveOne(t, cmd, dir, addr, fmt.Sprintf(nginxConfig, addr))
	checkLogged(t, filepath.Join(dir, "combined.log"), basics|agent)
	checkLogged(t, filepath.Join(dir, "full.log"), basics|Host|agent|hops)
	checkLogged(t, filepath.Join(dir, "json.log"), basics|Host|agent|hops|apiKey)
}

func TestCaddy(t *testing.T) {
	dir, addr := t.TempDir(), testbed.FreeAddr(t)
	cmd := exec.Command(testbed.Program(t, "caddy"), "run", "--adapter", "caddyfile", "--config", "config")
	cmd.Env = append(os.Environ(), "XDG_CONFIG_HOME="+dir, "XDG_DATA_HOME="+dir)
	serveOne(t, cmd, dir, addr, fmt.Sprintf(caddyConfig, strings.TrimPrefix(addr, "127.0.0.1:")))
	checkLogged(t, filepath.Join(dir, "caddy.log"), basics|Host|agent|hops|apiKey)
}

var sent = []string{`a "quoted" \ café`, "198.51.100.7, 10.0.0.1", "secret", "session=1"}

// serveOne starts a server and sends it one request.
func serveOne(t *testing.T, cmd *exec.Cmd, dir, addr, config string) {
	if err := os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	if cmd.Dir = dir; !testbed.Start(t, cmd).Listening(t, addr) {
		t.Fatal("the server did not start")
	}
	r, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+addr+"/a%20b?c=d&e", nil)
	r.Host, r.Close = "example.com", true
	r.SetBasicAuth(`x] "y - [z`, "")
	for i, name := range wanted {
		r.Header.Set(name, sent[i])
	}
	res, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	_ = res.Body.Close()
}

func checkLogged(t *testing.T, path string, logged Fields) {
	t.Helper()
	var e Entry
	testbed.Eventually(t, "a request in "+path, func() bool {
		_, err := (&Logs{Paths: []string{path}}).Read(t.Context(), wanted, func(got *Entry) error { e = *got; return nil })
		return err == nil
	})
	headers := slices.Clone(sent)
	for i := range headers {
		if logged&Header(i) == 0 {
			headers[i] = ""
		}
	}
	if e.Logged != logged || !clientip.Parse(e.Peer).IsLoopback() || e.Method != http.MethodPost || e.Target != "/a%20b?c=d&e" ||
		e.Status != http.StatusUnauthorized || (e.Host == "example.com") != (logged&Host != 0) || !slices.Equal(e.Headers, headers) ||
		time.Since(time.UnixMicro(e.Time)).Abs() > 10*time.Minute {
		t.Errorf("%s: got %+v", filepath.Base(path), e)
	}
}
