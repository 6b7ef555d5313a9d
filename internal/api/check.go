package api

import (
	"math"
	"net/http"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/door"
)

const maxChecks = 100

// question is one check as a caller writes it.
type question struct {
	Rule    string  `json:"rule"`
	Key     *string `json:"key"`
	Cost    *int64  `json:"cost"`
	Plan    string  `json:"plan"`
	Reserve bool    `json:"reserve"`
}

type checkRequest struct {
	question
	Checks []question `json:"checks"`
}

// answer is the result of one check, or of several together.
type answer struct {
	Allowed      bool     `json:"allowed"`
	Rule         string   `json:"rule,omitempty"`
	Limit        int64    `json:"limit"`
	Remaining    int64    `json:"remaining"`
	RetryAfter   float64  `json:"retry_after"`
	ResetAfter   float64  `json:"reset_after"`
	Degraded     bool     `json:"degraded"`
	Unlimited    bool     `json:"unlimited,omitempty"`
	LockedOut    bool     `json:"locked_out,omitempty"`
	Impossible   bool     `json:"impossible,omitempty"`
	ShadowDenied bool     `json:"shadow_denied,omitempty"`
	Receipt      string   `json:"receipt,omitempty"`
	Checks       []answer `json:"checks,omitempty"`
}

func (a api) check(w http.ResponseWriter, r *http.Request) error {
	var request checkRequest
	if err := read(w, r, &request); err != nil {
		return err
	}
	var few [4]weir.Check
	checks, err := a.checksFor(&request, few[:0])
	if err != nil {
		return err
	}
	d, err := weir.AllowAll(r.Context(), checks)
	if err != nil {
		return err
	}
	door.SetHeaders(w.Header(), checks, d)
	status := http.StatusOK
	if !d.Allowed {
		status = http.StatusTooManyRequests
	}
	write(w, status, answerAll(checks, d, request.Checks != nil))
	return nil
}

func (a api) checksFor(request *checkRequest, checks []weir.Check) ([]weir.Check, error) {
	questions := request.Checks
	switch {
	case questions == nil:
		questions = []question{request.question}
	case request.question != question{Reserve: request.Reserve}:
		return nil, badRequest(`With "checks", put "rule", "key", "cost" and "plan" inside each check.`)
	case len(questions) == 0 || len(questions) > maxChecks:
		return nil, badRequest(`"checks" must hold from 1 to %d checks.`, maxChecks)
	}
	for _, q := range questions {
		c, err := a.checkFor(q)
		if err != nil {
			return nil, err
		}
		c.Reserve = c.Reserve || request.Reserve
		checks = append(checks, c)
	}
	return checks, nil
}

func (a api) checkFor(q question) (c weir.Check, err error) {
	switch rule := a.policy.Rule(q.Rule); {
	case q.Rule == "":
		return c, badRequest(`"rule" is missing.`)
	case rule == nil:
		return c, badRequest("There is no rule %.64q.", q.Rule)
	case q.Cost != nil && *q.Cost < 0:
		return c, badRequest(`"cost" is negative. To give some back, reserve and then settle.`)
	case q.Key != nil:
		c = rule.Check(*q.Key, q.Plan)
	case rule.Key() == "global":
		c = rule.Check("", q.Plan)
	default:
		return c, badRequest(`"key" is missing for the rule %q.`, q.Rule)
	}
	if q.Cost != nil {
		c.Cost, c.Free = *q.Cost, *q.Cost == 0
	}
	c.Reserve = c.Reserve || q.Reserve || c.Limiter.Limit().Algorithm == weir.Concurrency
	return c, nil
}

// answerAll describes decided checks, whose joint result is d.
func answerAll(checks []weir.Check, d weir.Decision, listed bool) *answer {
	all := describe(d)
	if binding := door.Binding(checks, d); binding != nil {
		all.Rule = binding.Limiter.Name()
	}
	for i := range checks {
		c := &checks[i]
		one := describe(c.Decision)
		one.Rule = c.Limiter.Name()
		if c.Shadow && !one.Allowed {
			one.Allowed, one.ShadowDenied, all.ShadowDenied = true, true, true
		}
		if d.Allowed && c.Reserve {
			one.Receipt = receiptText(c)
			all.Receipt = joinReceipts(all.Receipt, one.Receipt)
		}
		if listed {
			all.Checks = append(all.Checks, one)
		}
	}
	return &all
}

func describe(d weir.Decision) answer {
	const largestExact = 1<<53 - 1 // in JavaScript
	return answer{
		Allowed:    d.Allowed,
		Limit:      min(d.Limit, largestExact),
		Remaining:  min(d.Remaining, largestExact),
		RetryAfter: float64(d.RetryAfter.Microseconds()) / 1e6,
		ResetAfter: float64(d.ResetAfter.Microseconds()) / 1e6,
		Degraded:   d.Degraded,
		Unlimited:  d.Limit == math.MaxInt64,
		LockedOut:  d.LockedOut,
		Impossible: d.Impossible,
	}
}
