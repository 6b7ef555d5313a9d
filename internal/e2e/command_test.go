package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/internal/weirtest"
)

const secret = "hunter2"

func TestWrongUsageGetsOneLine(t *testing.T) {
	envoy := " --envoy-config " + weirtest.File(t, "envoy.yaml", envoyFile)
	for line, want := range map[string]string{
		"srve":                   "Did you mean this? serve",
		"validate":               "name the file",
		"serve --limt=" + secret: "unknown flag: --limt",
		"serve " + secret:        "only flags",
		"serve --limit 100":      "such as 100/min",
		"WEIR_BURST=many serve":  "WEIR_BURST",
		"WEIR_CONFIG=a.yaml serve --trusted-proxies ::1": "cannot go with --config",
		"serve --burst 0":                                    "--burst",
		"serve --algorithm leaky":                            "token_bucket",
		"serve --algorithm sliding_log --burst 5":            "only token_bucket has a burst",
		"serve --algorithm concurrency --limit 5":            "--upstream",
		"serve --limit 1/s --config a.yaml":                  "--limit cannot go with --config",
		"serve --trusted-proxies lb":                         "10.0.0.0/8",
		"serve --listen 8080":                                "--listen: write a host and a port",
		"serve --listen :0":                                  "--token or --trusted-proxies",
		"serve --grpc :0" + envoy:                            "--grpc-client-ca",
		"serve --grpc 127.0.0.1:0":                           "needs --envoy-config",
		"serve --grpc 127.0.0.1:0 --grpc-key k" + envoy:      "go together",
		"serve --token=":                                     "--token is empty",
		"serve --upstream http://u:" + secret + "@localhost": "--upstream",
		"serve --upstream localhost:1 --listen 127.0.0.1:1":  "own address",
		"serve --store redis://:" + secret + "@localhost:x":  "--store",
		"serve --store " + secret:                            "--store",
		"serve --on-store-error open":                        "local",
		"serve --store-timeout 0":                            "--store-timeout",
		"serve --max-memory 256":                             "256MiB",
		"serve --log-format xml":                             "text or json",
	} {
		got := weirtest.Run(t, append([]string{"WEIR_LISTEN=127.0.0.1:0", "WEIR_ADMIN=127.0.0.1:0"}, strings.Fields(line)...)...)
		if got.Code != 2 || got.Stdout != "" || strings.Count(got.Stderr, "\n") != 1 || !strings.Contains(got.Stderr, want) || strings.Contains(got.Stderr, secret) {
			t.Errorf("%s: got %+v, want %q", line, got, want)
		}
	}
}

func TestTakenPortGetsOneLine(t *testing.T) {
	s := weirtest.Serve(t)
	got := weirtest.Run(t, "serve", "--listen=127.0.0.1:0", "--admin", s.Addr)
	if want := "weir: cannot listen on " + s.Addr + ": address already in use; choose another with --admin\n"; got.Code != 1 || got.Stderr != want {
		t.Errorf("got %+v", got)
	}
}

func TestVariablesStandInForFlags(t *testing.T) {
	for want, args := range map[string][]string{
		"7": {"WEIR_LIMIT=7/day"},
		"8": {"WEIR_LIMIT=7/day", "--limit=8/day"},
		"9": {"WEIR_CONFIG=absent.yaml", "--limit=9/day"},
		"3": {"WEIR_BURST=3", "--limit=9/day"},
	} {
		if got := send(weirtest.Serve(t, args...).URL, "GET /v1/auth", "").header.Get("X-RateLimit-Limit"); got != want {
			t.Errorf("%v: the limit is %s, want %s", args, got, want)
		}
	}
}

func TestHelpShowsNoSecretAndManualHasEveryFlag(t *testing.T) {
	help := weirtest.Run(t, "WEIR_TOKEN="+secret, "WEIR_STORE=redis://:"+secret+"@localhost", "serve", "--admin-token", secret, "--help")
	if help.Code != 0 || !strings.Contains(help.Stdout, "--admin-token") || strings.Contains(help.Stdout, secret) {
		t.Errorf("got %+v", help)
	}
	manual, err := os.ReadFile(filepath.Join(weirtest.Root(), "docs", "server.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, flag := range regexp.MustCompile(`--[a-z-]+`).FindAllString(help.Stdout, -1) {
		if flag != "--help" && !strings.Contains(string(manual), "`"+flag+"`") {
			t.Errorf("docs/server.md lacks %s", flag)
		}
	}
}

func TestPrintedExampleWorks(t *testing.T) {
	s := weirtest.Serve(t)
	awaitLog(t, s, "Dashboard: "+s.AdminURL)
	m := regexp.MustCompile(`curl -i (\S+) -d '(.*)'`).FindStringSubmatch(s.Output())
	if m == nil {
		t.Fatal("no curl line was printed")
	}
	got := send(m[1], "POST ", m[2], "Content-Type: application/x-www-form-urlencoded").want(t, 200)
	if policy := got.header.Get("RateLimit-Policy"); policy != `"default";q=100;w=60` {
		t.Errorf("the default limit is %s", policy)
	}
}

func TestInitWritesAServablePolicyAndNeverOverwrites(t *testing.T) {
	weirtest.Binary(t)
	t.Chdir(t.TempDir())
	if made, checked := weirtest.Run(t, "init"), weirtest.Run(t, "validate", "weir.yaml"); made.Code != 0 || checked.Code != 0 {
		t.Fatalf("got %+v, then %+v", made, checked)
	}
	send(weirtest.Serve(t, "--config=weir.yaml").URL, "GET /v1/auth", "").want(t, 200)

	if err := os.WriteFile("weir.yaml", []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	again := weirtest.Run(t, "init")
	if kept, _ := os.ReadFile("weir.yaml"); again.Code != 1 || string(kept) != "mine" {
		t.Errorf("got %+v, and the file holds %q", again, kept)
	}
}

func TestValidate(t *testing.T) {
	for _, c := range []struct {
		file string
		code int
		want string
	}{
		{"rules: [{name: a, limit: 1/month, zone: Pacific/Chatham}]", 0, `is valid: 1 rule\n$`},
		{"rules: [{name: a, limit: 1/s, count_status: [401]}]", 0, `needs --upstream`},
		{`rules: [{name: a, limit: 1/s, key: "value:user"}]`, 0, `only a Go program`},
		{"rules:\n  - name: a\n    limit: 1/s\n    brust: 2\n  - {name: a, limit: 1/s}", 1, `^\S+f.yaml:4:5: .*burst.*\n\S+f.yaml:5:\d+: `},
		{envoyFile, 0, `is valid: 1 rule\n$`},
		{strings.Replace(envoyFile, "day", "eon", 1), 1, `^\S+f.yaml:\d+:\d+: `},
	} {
		got := weirtest.Run(t, "validate", weirtest.File(t, "f.yaml", c.file))
		if got.Code != c.code || !regexp.MustCompile(c.want).MatchString(got.Stdout+got.Stderr) {
			t.Errorf("%s: got %+v", c.file, got)
		}
	}
	folder := filepath.Dir(weirtest.File(t, "envoy.yaml", envoyFile))
	if got := weirtest.Run(t, "validate", "absent.yaml", folder); got.Code != 1 || !strings.Contains(got.Stdout, "1 rule") || !strings.Contains(got.Stderr, "absent.yaml") {
		t.Errorf("got %+v", got)
	}
}

func TestVersionAndCompletion(t *testing.T) {
	for line, want := range map[string]string{
		"version":                            "weir devel (go",
		"completion bash":                    "bash completion",
		"__complete serve --on-store-error=": "local\nallow\ndeny\n",
	} {
		if got := weirtest.Run(t, strings.Fields(line)...); got.Code != 0 || !strings.Contains(got.Stdout, want) {
			t.Errorf("%s: got %+v", line, got)
		}
	}
}

func TestStorePassword(t *testing.T) {
	store := "--store=" + testbed.StartRedis(t, "--requirepass", secret).URL()
	wrong := weirtest.Run(t, "WEIR_STORE_PASSWORD=not-"+secret, "serve", "--listen=127.0.0.1:0", "--admin=127.0.0.1:0", store, patient)
	if wrong.Code != 1 || strings.Count(wrong.Stderr, "\n") != 1 || strings.Contains(wrong.Stderr, secret) {
		t.Errorf("with a wrong password: got %+v", wrong)
	}
	s := weirtest.Serve(t, "WEIR_STORE_PASSWORD="+secret+"\n", store, patient, "--log-level=debug")
	if call(t, s, "/v1/check", `{"rule":"default","key":"k"}`, 200).Degraded || strings.Contains(s.Output(), secret) {
		t.Error("Redis was not used, or its password was logged")
	}
}

func TestStartsWhileTheStoreIsDown(t *testing.T) {
	for choice, want := range map[string][2]int{"local": {200, 429}, "allow": {200, 200}, "deny": {503, 503}} {
		s := weirtest.Serve(t, "--limit=1/day", "--store=redis://"+testbed.FreeAddr(t), "--on-store-error", choice)
		for _, status := range want {
			if got := call(t, s, "/v1/check", `{"rule":"default","key":"k"}`, status); status != 503 && !got.Degraded {
				t.Errorf("%s: the answer is not marked degraded", choice)
			}
		}
	}
}
