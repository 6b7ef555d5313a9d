package compare

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/accesslog"
)

func figures(s Scenario) string {
	var b strings.Builder
	for _, a := range s.Algorithms {
		fmt.Fprintf(&b, " %d/%d", a.Allowed, a.WorstPeriod)
	}
	return s.Name + b.String()
}

// The page's prose quotes its tables, so read it again when this fails.
func TestTheManualShowsRealOutput(t *testing.T) {
	manual, err := os.ReadFile("../../docs/algorithms.md")
	if err != nil {
		t.Fatal(err)
	}
	r, err := OnScenarios(weir.Limit{Count: 60, Per: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range r.Scenarios {
		if table := r.table(s); !strings.Contains(strings.ReplaceAll(string(manual), "\r", ""), table) {
			t.Errorf("docs/algorithms.md lacks\n%s", table)
		}
	}
}

func TestLimitsOfOtherShapes(t *testing.T) {
	for limit, want := range map[weir.Limit]string{
		{Count: 60, Per: time.Minute, Burst: 10}: "edge 12/12 60/60 61/61 120/120",
		{Count: 1, Per: time.Millisecond}:        "edge 1/1 1/1 1/1 2/2",
		{Count: 600, Per: weir.MaxPeriod}:        "edge 620/620 600/600 610/610 1200/1200",
	} {
		r, err := OnScenarios(limit)
		if err != nil || r.WriteHTML(io.Discard) != nil {
			t.Fatal(limit, err)
		}
		if got := figures(r.Scenarios[1]); got != want || r.Scenarios[2].Algorithms[1].Allowed != 3*limit.Count {
			t.Errorf("%s: got %s, and %s", limit, got, figures(r.Scenarios[2]))
		}
	}
}

func TestOnALogTheWorstPeriodIsOneClients(t *testing.T) {
	var log string
	for _, who := range []string{"1 - - [29/Jan/2025:12:00:59", "2 - - [29/Jan/2025:12:00:59", "1 - - [29/Jan/2025:12:01:30"} {
		log += strings.Repeat("192.0.2."+who+` +0000] "GET / HTTP/1.1" 200 0`+"\n", 10)
	}
	r, err := OnLogs(t.Context(), weir.Limit{Count: 10, Per: time.Minute}, nil, &accesslog.Logs{Paths: []string{"-"}, Stdin: strings.NewReader(log)})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := figures(r.Scenarios[0]), "log 25/15 20/10 25/15 30/20"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
