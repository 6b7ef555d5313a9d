package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/internal/loggen"
	"github.com/weir/weir/internal/weirtest"
)

func madeUpLog() string {
	var log strings.Builder
	_ = loggen.Write(&log, 20_000, 1)
	return log.String()
}

func TestFromAPipedLogToRulesToAReport(t *testing.T) {
	suggest := weirtest.Command(t, "suggest")
	suggest.Stdin = strings.NewReader(madeUpLog())
	rules, err := suggest.Output()
	if err != nil {
		t.Fatal(err)
	}
	page := filepath.Join(t.TempDir(), "report.html")
	res := weirtest.Run(t, "replay", "--config", weirtest.File(t, "weir.yaml", string(rules)), "--json", "--html", page,
		weirtest.File(t, "access.log", madeUpLog()+"junk\n"))
	var got struct {
		Requests, Allowed, Skipped int
		Rules                      []struct {
			Denied, Keys int
			KeysDenied   int `json:"keys_denied"`
		}
	}
	if err := json.Unmarshal([]byte(res.Stdout), &got); err != nil || res.Stderr != "" {
		t.Fatal(err, res.Stderr)
	}
	if r := got.Rules[0]; got.Requests != 20_000 || got.Allowed != 20_000 || got.Skipped != 1 || r.KeysDenied == 0 || r.Denied < r.KeysDenied || r.KeysDenied > r.Keys/100 {
		t.Errorf("got %+v", got)
	}
	if html, _ := os.ReadFile(page); !strings.Contains(string(html), `<path class="denied"`) {
		t.Errorf("the page has no chart of denials:\n%s", html)
	}
}

func TestLogCommandsRefuse(t *testing.T) {
	log, other := weirtest.File(t, "access.log", madeUpLog()), weirtest.File(t, "notes.txt", "hello\n")
	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{"replay"}, exitUsage, "at least one access log"},
		{[]string{"replay", other}, exitFailed, "notes.txt is not an access log"},
		{[]string{"replay", "--html", log, log}, exitUsage, "will not overwrite"},
		{[]string{"replay", "--html", filepath.Join(log+".d", "a.html"), log}, exitFailed, "--html"},
		{[]string{"suggest", "--share", "0.99", log}, exitUsage, "percentage"},
		{[]string{"suggest", "--trusted-proxies", "lb", log}, exitUsage, `"lb"`},
		{[]string{"compare", "--limit", "5/month"}, exitUsage, "fixed length"},
		{[]string{"compare", "--limit", "2M/day"}, exitUsage, "smaller limit"},
	} {
		if res := weirtest.Run(t, c.args...); res.Code != c.code || !strings.Contains(res.Stderr, c.want) || res.Stdout != "" {
			t.Errorf("%v: got %+v", c.args, res)
		}
	}
}
