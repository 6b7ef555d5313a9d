package main

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/internal/weirtest"
)

const (
	lockoutPolicy = `rules: [{name: login, key: "header:X-Account", limit: 2/hour, lockout: 1h}]`
	account       = "s3cret-account"
)

// attempt makes n attempts on the account, and returns the last one's status.
func attempt(t *testing.T, s *weirtest.Server, n int) (status int) {
	t.Helper()
	for range n {
		res, err := http.Post(s.URL+"/v1/check", "application/json", strings.NewReader(`{"rule":"login","key":"`+account+`"}`))
		if err != nil {
			t.Fatal(err)
		}
		_ = res.Body.Close()
		status = res.StatusCode
	}
	return status
}

func TestResetLiftsALockoutOnEveryInstance(t *testing.T) {
	flags := []string{"--config", weirtest.File(t, "weir.yaml", lockoutPolicy), "--store", testbed.StartRedis(t).URL(), "--store-timeout", "30s"}
	here, there := weirtest.Serve(t, flags...), weirtest.Serve(t, flags...)
	attempt(t, here, 3)

	masked := weir.SecretKey(account)
	peek := weirtest.Run(t, "peek", "login", account, "--admin", there.AdminAddr)
	if !strings.Contains(peek.Stdout, masked) || !strings.Contains(peek.Stdout, "2/hour: locked out for ") {
		t.Errorf("peek gave %+v", peek)
	}
	if attempt(t, here, 2) != http.StatusTooManyRequests || attempt(t, there, 2) != http.StatusTooManyRequests {
		t.Fatal("the account is not locked out on both")
	}
	if reset := weirtest.Run(t, "reset", "login", masked, "--admin", here.AdminURL); reset.Code != 0 || !strings.HasPrefix(reset.Stdout, "Reset key") {
		t.Fatalf("reset gave %+v", reset)
	}
	if status := attempt(t, here, 1); status != http.StatusOK {
		t.Errorf("the instance that was asked answers %d", status)
	}
	time.Sleep(time.Second) // the promise; these processes have real clocks
	if status := attempt(t, there, 1); status != http.StatusOK {
		t.Errorf("a second later, the other instance answers %d", status)
	}
	log := here.Output()
	if strings.Count(log, "key locked out") != 1 || !strings.Contains(log, "key reset") || strings.Contains(log+peek.Stdout, account) {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestResetNamesTheRulesThatStillDeny(t *testing.T) {
	s := weirtest.Serve(t, "--config", weirtest.File(t, "weir.yaml", `rules:
  - {name: first, limit: 1/30d}
  - {name: second, limit: 1/day}
  - {name: roomy, limit: 9/day}
  - {name: trial, limit: 1/day, shadow: true}
  - {name: everyone, key: global, limit: 1/day}`))
	res, err := http.Get(s.URL + "/v1/auth")
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	got := weirtest.Run(t, "reset", "first", "127.0.0.1", "--admin", s.AdminAddr).Stdout
	if !strings.HasSuffix(got, "full again in 30d0h\nIt is still over the limit of rule \"second\".\n") {
		t.Errorf("got %s", got)
	}
}

func TestKeyCommands(t *testing.T) {
	const token = "an-admin-token-long-enough"
	s := weirtest.Serve(t, "--config", weirtest.File(t, "weir.yaml", lockoutPolicy), "--admin-token", token)
	attempt(t, s, 1)
	at, as := "WEIR_ADMIN="+s.AdminAddr, "WEIR_ADMIN_TOKEN="+token
	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{at, as, "peek", "login", account}, 0, "allowed, 1 of 2 left"},
		{[]string{at, as, "reset", "login", "nobody"}, 0, "nothing to reset"},
		{[]string{at, "reset", "login", account}, 1, "set --admin-token"},
		{[]string{at, as, "reset", account, "login"}, 1, "The rules are: login."},
		{[]string{at, as, "reset", account}, 2, "takes a rule and a key"},
		{[]string{"reset", "login", account, "--admin", "redis://" + s.AdminAddr}, 2, "--admin: write an address"},
		{[]string{"reset", "login", account, "--admin", s.Addr}, 1, "must name the admin listener"},
		{[]string{"reset", "login", account, "--admin", testbed.FreeAddr(t)}, 1, "must name the admin listener"},
	} {
		got := weirtest.Run(t, c.args...)
		if out := got.Stdout + got.Stderr; got.Code != c.code || !strings.Contains(out, c.want) || strings.Contains(out, account) {
			t.Errorf("%v: got %+v, want %d and %q", c.args, got, c.code, c.want)
		}
	}
	var answer admin.Answer
	got := weirtest.Run(t, at, as, "peek", "--json", "login", account)
	if err := json.Unmarshal([]byte(got.Stdout), &answer); err != nil || answer.Limits[0].Remaining != 1 {
		t.Errorf("--json gave %+v", got)
	}
}
