package compare

import (
	_ "embed"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weir/weir/internal/chart"
)

//go:embed report.html
var page string

// WriteHTML writes the report as one page that needs no other file.
func (r *Report) WriteHTML(w io.Writer) error { return chart.Page(page).Execute(w, r) }

// Title names the limit.
func (r *Report) Title() string {
	if r.Burst > 0 {
		return fmt.Sprintf("Four algorithms at %s, the bucket holding %s", r.Limit, chart.Number(r.Burst))
	}
	return "Four algorithms at " + r.Limit
}

// OnLog reports whether the traffic is real.
func (s Scenario) OnLog() bool { return s.Name == "log" }

// Times says how many times the limit n is.
func (r *Report) Times(n int64) string {
	return fmt.Sprintf("%.1f×", float64(n)/float64(r.limit.Count))
}

// Bars returns a result as a chart.
func (r *Report) Bars(s Scenario, result Result) chart.Bars {
	bars := result.Timeline.Bars(false)
	if !s.OnLog() {
		bars.Period = r.limit.Per
	}
	return bars
}

const sparkWidth = 32

// Text returns the report for a terminal.
func (r *Report) Text() string {
	var b strings.Builder
	b.WriteString(r.Title() + "\nWORST is the most that one client gets through in any one period.\n")
	for _, s := range r.Scenarios {
		fmt.Fprintf(&b, "\n%s\n", chart.Wrap(s.Title+": "+strings.ToLower(s.Description[:1])+s.Description[1:], ""))
		b.WriteString(r.table(s))
	}
	b.WriteString(chart.Notes(r.Notes))
	return b.String()
}

func (r *Report) table(s Scenario) string {
	allowed, top := make([][]int64, len(s.Algorithms)), int64(0)
	for i, a := range s.Algorithms {
		steps := slices.Clone(a.Timeline.Requests)
		for step, denied := range a.Timeline.Denied {
			steps[step] -= denied
		}
		allowed[i] = chart.Squeeze(steps, sparkWidth)
		top = max(top, slices.Max(allowed[i]))
	}
	rows := [][]string{{"ALGORITHM", "ALLOWED", "DENIED", "WORST", "ALLOWED OVER TIME", "CLIENTS DENIED"}}
	for i, a := range s.Algorithms {
		worst := fmt.Sprintf("%s (%s)", chart.Number(a.WorstPeriod), r.Times(a.WorstPeriod))
		rows = append(rows, []string{a.Name, chart.Number(a.Allowed), chart.Number(a.Denied), worst, chart.Spark(allowed[i], top), chart.Number(a.KeysDenied)})
	}
	// On a log the lines look alike, and in made-up traffic there is one client.
	unwanted, right := 5, []int{1, 2, 3}
	if s.OnLog() {
		unwanted, right = 4, []int{1, 2, 3, 4}
	}
	for i := range rows {
		rows[i] = slices.Delete(rows[i], unwanted, unwanted+1)
	}
	return chart.Table(rows, right...)
}
