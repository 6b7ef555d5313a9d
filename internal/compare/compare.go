// Package compare puts the same traffic to each of the four rate algorithms.
package compare

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/accesslog"
	"github.com/weir/weir/internal/replay"
	"github.com/weir/weir/policy"
)

var algorithms = []weir.Algorithm{weir.TokenBucket, weir.SlidingLog, weir.SlidingWindow, weir.FixedWindow}

// Report is what each algorithm made of each kind of traffic.
type Report struct {
	Limit     string     `json:"limit"`
	Burst     int64      `json:"burst,omitempty"`
	Scenarios []Scenario `json:"scenarios"`
	Notes     []string   `json:"notes"`

	limit weir.Limit
}

// Scenario is one kind of traffic.
type Scenario struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Requests    int64    `json:"requests"`
	Algorithms  []Result `json:"algorithms"`

	// Title heads the scenario.
	Title string `json:"-"`
}

// Result is what one algorithm did.
type Result struct {
	Name       string `json:"name"`
	Allowed    int64  `json:"allowed"`
	Denied     int64  `json:"denied"`
	KeysDenied int64  `json:"keys_denied"`
	// WorstPeriod is the most that one client got through within one period,
	// wherever that began.
	WorstPeriod int64           `json:"worst_period"`
	Timeline    replay.Timeline `json:"timeline"`
}

// Check says why a limit cannot be compared, on made-up traffic or on a log.
func Check(limit weir.Limit, onLog bool) error {
	switch {
	case limit.Per == 0 || limit.Count == 0:
		return fmt.Errorf("%s cannot be compared: give a count above 0 and a period of fixed length, such as 100/min or 1000/30d", limit)
	case !onLog && max(limit.Count, limit.Burst) > maxCount:
		return fmt.Errorf("made-up traffic is for a count and burst up to %d: the shapes are the same at any size, so try a smaller limit, or give a log", maxCount)
	case !onLog && limit.Per < time.Millisecond:
		return fmt.Errorf("made-up traffic is for a period of 1ms or more, not %s", limit.Per)
	}
	return nil
}

// OnLogs compares the algorithms on real traffic, by client address.
func OnLogs(ctx context.Context, limit weir.Limit, trustedProxies []string, logs *accesslog.Logs) (*Report, error) {
	r, err := newRace(limit, trustedProxies, time.Second)
	if err != nil {
		return nil, err
	}
	stats, err := logs.Read(ctx, r[0].Headers(), r.play)
	if err != nil {
		return nil, err
	}
	s, replayed := r.finish(stats)
	s.Name, s.Title = "log", "The log"
	s.Description = fmt.Sprintf("%s, %s clients.", replayed.Span(), replayed.About(replayed.Clients))
	return &Report{limit.String(), limit.Burst, []Scenario{s}, replayed.Notes, limit}, nil
}

// race has a lane for each algorithm.
type race []*lane

type lane struct {
	*replay.Player
	now   int64
	worst int64
}

func newRace(limit weir.Limit, trustedProxies []string, step time.Duration) (r race, err error) {
	for _, algorithm := range algorithms {
		l, own := &lane{}, weir.Limit{Algorithm: algorithm, Count: limit.Count, Per: limit.Per}
		if algorithm == weir.TokenBucket {
			own.Burst = limit.Burst
		}
		l.Player, err = replay.NewPlayer(func(opts ...policy.Option) (*policy.Policy, error) {
			return policy.Single(own, trustedProxies, opts...)
		}, step)
		if err != nil {
			return nil, err
		}
		// A sliding log that never fills counts what was let through in the last period.
		meter, err := weir.New("meter", weir.Limit{Algorithm: weir.SlidingLog, Count: weir.MaxCount, Per: limit.Per},
			weir.WithClock(func() time.Time { return time.UnixMicro(l.now) }))
		if err != nil {
			return nil, err
		}
		l.Decided = func(e *accesslog.Entry, client string, checks []weir.Check) {
			if len(checks) == 0 || !checks[0].Decision.Allowed {
				return
			}
			l.now = e.Time
			if d, err := meter.Allow(context.Background(), client); err == nil && !d.Degraded {
				l.worst = max(l.worst, d.Limit-d.Remaining)
			}
		}
		r = append(r, l)
	}
	return r, nil
}

func (r race) play(e *accesslog.Entry) error {
	for _, l := range r {
		if err := l.Play(e); err != nil {
			return err
		}
	}
	return nil
}

// finish returns the results, and one lane's report for what all have in common.
func (r race) finish(read accesslog.Stats) (s Scenario, replayed *replay.Report) {
	for _, l := range r {
		replayed = l.Report(read)
		rule := replayed.Rules[0]
		s.Requests = rule.Requests
		s.Algorithms = append(s.Algorithms, Result{rule.Algorithm, rule.Requests - rule.Denied, rule.Denied, rule.KeysDenied, l.worst, rule.Timeline})
	}
	if rule := replayed.Rules[0]; rule.LeftOut > 0 {
		replayed.Notes = append(replayed.Notes, fmt.Sprintf("Left out %d of the requests: %s.", rule.LeftOut, rule.Reason))
	}
	return s, replayed
}
