package compare

import (
	"fmt"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/accesslog"
	"github.com/weir/weir/internal/chart"
	"github.com/weir/weir/internal/period"
)

const (
	// Made-up traffic starts as a window does, and is drawn in steps.
	periods, stepsPerPeriod = 3, 10
	// maxCount keeps a comparison to a few seconds.
	maxCount = 100_000
)

// traffic is one client's made-up requests.
type traffic struct {
	name, title, description string
	requests                 int64
	at                       func(i int64) time.Duration
}

func madeUp(limit weir.Limit) []traffic {
	per, full := limit.Per, max(limit.Count, limit.Burst)
	moment := per / 60
	steady := 3 * limit.Count
	return []traffic{
		{
			"burst", "One burst", chart.Number(2*full) + " requests at once, after a rest.",
			2 * full, func(int64) time.Duration { return per / 2 },
		},
		{
			"edge", "A burst across a window's edge",
			fmt.Sprintf("%s just before a window ends, and as many just after.", chart.Count(full, "request")),
			2 * full, func(i int64) time.Duration { return per + time.Duration(2*(i/full)-1)*moment },
		},
		{
			"overload", "Steady overload",
			fmt.Sprintf("Three times the limit, evenly spaced, for %s.", period.Format(periods*per)),
			periods * steady, func(i int64) time.Duration {
				// In two parts, since i × per can overflow.
				n, of := time.Duration(i), time.Duration(steady)
				return per/of*n + per%of*n/of
			},
		},
	}
}

// OnScenarios compares the algorithms on made-up traffic from one client.
func OnScenarios(limit weir.Limit) (*Report, error) {
	report := &Report{Limit: limit.String(), Burst: limit.Burst, Notes: []string{}, limit: limit}
	for _, t := range madeUp(limit) {
		r, err := newRace(limit, nil, limit.Per/stepsPerPeriod)
		if err != nil {
			return nil, err
		}
		r.advance(0)
		for i := range t.requests {
			if err := r.play(&accesslog.Entry{Time: t.at(i).Microseconds(), Peer: "192.0.2.1"}); err != nil {
				return nil, err
			}
		}
		r.advance(periods*limit.Per - time.Microsecond)
		s, _ := r.finish(accesslog.Stats{})
		s.Name, s.Title, s.Description = t.name, t.title, t.description
		report.Scenarios = append(report.Scenarios, s)
	}
	return report, nil
}

func (r race) advance(to time.Duration) {
	for _, l := range r {
		l.Advance(to.Microseconds())
	}
}
