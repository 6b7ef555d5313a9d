package dashboard

import (
	"context"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/health"
	"github.com/weir/weir/internal/sketch"
)

// peekBudget keeps a slow store from holding up the page that reports on it.
const peekBudget = time.Second

// overview is all that the page shows. Only one rule comes with its chart and
// keys, so that it stays small with a thousand.
type overview struct {
	Instance string        `json:"instance"`
	Example  string        `json:"example"`
	Store    health.Store  `json:"store"`
	Rules    []ruleSummary `json:"rules"`
	Selected *ruleDetail   `json:"selected"`
}

type ruleSummary struct {
	Name   string         `json:"name"`
	Limit  string         `json:"limit"`
	Shadow bool           `json:"shadow,omitempty"`
	Counts [results]int64 `json:"counts"`
}

type ruleDetail struct {
	ruleSummary
	Algorithm string                 `json:"algorithm,omitempty"`
	Burst     int64                  `json:"burst,omitempty"`
	Lockout   float64                `json:"lockout,omitempty"`
	KeyedBy   string                 `json:"keyed_by,omitempty"`
	Step      float64                `json:"step"`
	Bars      [steps][results]uint32 `json:"bars"`
	Offenders []offender             `json:"offenders"`
}

type offender struct {
	Key     string       `json:"key"`
	Ref     []byte       `json:"ref,omitzero"` // absent if Key is cut short
	Denials int64        `json:"denials"`
	State   *admin.State `json:"state,omitempty"`
}

// overview details the rule that r names, or else the one that denies most.
func (h *handler) overview(r *http.Request) (overview, error) {
	rules, activities := h.rules()
	o := overview{Example: h.example, Rules: make([]ruleSummary, len(rules))}
	o.Instance, _ = os.Hostname() // the page does without
	var stores []weir.Store
	for i, rule := range rules {
		o.Rules[i] = rule.summary(activities[rule.Name].chart())
		if store := rule.ledger().Store(); !slices.Contains(stores, store) {
			stores = append(stores, store)
		}
	}
	o.Store = health.Of(stores)
	if len(rules) > 0 {
		rule := &rules[choose(o.Rules, r.URL.Query().Get("rule"))]
		o.Selected = rule.detail(r.Context(), activities[rule.Name])
	}
	return o, nil
}

func choose(rules []ruleSummary, name string) (chosen int) {
	rank := func(r ruleSummary) []int64 {
		return []int64{r.Counts[denied] + r.Counts[shadowDenied], r.Counts[allowed]}
	}
	for i, r := range rules {
		if r.Name == name {
			return i
		}
		if slices.Compare(rank(r), rank(rules[chosen])) > 0 {
			chosen = i
		}
	}
	return chosen
}

func (r *Rule) summary(bars [steps][results]uint32) ruleSummary {
	s := ruleSummary{Name: r.Name, Limit: r.ledger().Limit().String(), Shadow: r.Shadow}
	for _, bar := range bars {
		for result, n := range bar {
			s.Counts[result] += int64(n)
		}
	}
	return s
}

func (r *Rule) detail(ctx context.Context, a *activity) *ruleDetail {
	d := &ruleDetail{KeyedBy: r.KeyedBy, Step: step.Seconds(), Bars: a.chart(), Offenders: []offender{}}
	d.ruleSummary = r.summary(d.Bars)
	if limit := r.ledger().Limit(); !limit.Unlimited {
		d.Algorithm, d.Burst, d.Lockout = limit.Algorithm.String(), limit.Burst, limit.Lockout.Seconds()
	}
	ctx, cancel := context.WithTimeout(ctx, peekBudget)
	defer cancel()
	for _, item := range a.offenders() {
		d.Offenders = append(d.Offenders, r.offender(ctx, item))
	}
	return d
}

// offender adds the key's present state, under the plan that last denied it.
func (r *Rule) offender(ctx context.Context, item sketch.Item) offender {
	o := offender{Key: item.Key, Denials: item.Count}
	if item.Cut {
		o.Key += "…"
		return o
	}
	o.Ref = []byte(item.Key)
	if a, err := r.peek(ctx, item.Key); err == nil {
		i := slices.IndexFunc(a.Limits, func(s admin.State) bool { return s.Capacity == item.Note })
		o.State = &a.Limits[max(i, 0)]
	}
	return o
}
