package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/door"
)

const (
	maxQuestion = 64 << 10
	maxOthers   = 100 // rules looked at after a reset
	maxNames    = 20  // of rules, in an error
)

func (h *handler) peek(r *http.Request) (admin.Answer, error) {
	_, a, err := h.find(r)
	return a, err
}

func (h *handler) reset(r *http.Request) (admin.Answer, error) {
	rule, a, err := h.find(r)
	if err != nil {
		return a, err
	}
	err = rule.ledger().Reset(r.Context(), a.Key)
	if errors.Is(err, weir.ErrUnavailable) {
		return a, unavailable("Redis is out of reach, so the key was reset on this instance only. Reset it again when Redis is back.")
	} else if err != nil {
		return a, unavailable("The store could not reset the key: %v.", err)
	}
	if a.InUse { // any other text may be a mistyped secret
		h.logger.Info("key reset", "rule", a.Rule, "key", a.Key, "by", r.RemoteAddr)
	}
	a.AlsoOver = h.alsoOver(r.Context(), rule, a.Key)
	return a, nil
}

// alsoOver names the other enforced rules with the same sort of key that have no
// room for it, since a flood tends to meet several.
func (h *handler) alsoOver(ctx context.Context, reset *Rule, key string) (names []string) {
	rules, _ := h.rules()
	asked := 0
	for i := 0; i < len(rules) && asked < maxOthers; i++ {
		if r := &rules[i]; r.Name != reset.Name && r.KeyedBy == reset.KeyedBy && !r.Shadow {
			asked++
			if a, err := r.peek(ctx, key); err == nil && a.InUse && !a.Limits[0].Allowed {
				names = append(names, r.Name)
			}
		}
	}
	return names
}

// find returns the rule that r asks about, and its key's state.
func (h *handler) find(r *http.Request) (*Rule, admin.Answer, error) {
	q, err := readQuestion(r)
	if err != nil {
		return nil, admin.Answer{}, err
	}
	rule, err := h.rule(q.Rule)
	if err != nil {
		return nil, admin.Answer{}, err
	}
	keys := []string{q.Key + string(q.Ref)}
	if q.Key != "" && rule.Keys != nil {
		keys = rule.Keys(q.Key)
	}
	if len(keys) == 0 {
		return nil, admin.Answer{}, badRequest("That is not a key of rule %q, which is keyed by %s.", rule.Name, rule.KeyedBy)
	}
	var first admin.Answer
	for i, key := range keys {
		a, err := rule.peek(r.Context(), key)
		if err != nil || a.InUse {
			return rule, a, err
		}
		if i == 0 {
			first = a
		}
	}
	return rule, first, nil
}

func readQuestion(r *http.Request) (q admin.Question, err error) {
	dec := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxQuestion))
	dec.DisallowUnknownFields()
	err = dec.Decode(&q)
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return q, &door.RequestError{Status: http.StatusRequestEntityTooLarge, Detail: "The body is longer than 64 KiB."}
	}
	switch {
	case err != nil:
		return q, badRequest(`The body must be JSON such as {"rule":"login","key":"192.0.2.1"}: %v.`, err)
	case (q.Key == "") == (q.Ref == nil):
		return q, badRequest(`Give either "key" or "ref".`)
	default:
		return q, nil
	}
}

func (h *handler) rule(name string) (*Rule, error) {
	rules, _ := h.rules()
	if i := slices.IndexFunc(rules, func(r Rule) bool { return r.Name == name }); i >= 0 {
		return &rules[i], nil
	}
	var names []string
	for _, r := range rules[:min(len(rules), maxNames)] {
		names = append(names, r.Name)
	}
	if len(rules) > maxNames {
		names = append(names, fmt.Sprintf("and %d more", len(rules)-maxNames))
	}
	// The name is not repeated: it may be a key that was given in its place.
	return nil, badRequest("No rule has that name. The rules are: %s.", strings.Join(names, ", "))
}

func (r *Rule) peek(ctx context.Context, key string) (admin.Answer, error) {
	usages, err := r.ledger().Peek(ctx, key)
	if err != nil {
		return admin.Answer{}, unavailable("The store could not read the key: %v.", err)
	}
	a := admin.Answer{Rule: r.Name, Key: usages[0].Key, Ref: []byte(usages[0].Key), Shadow: r.Shadow}
	for _, u := range usages {
		limit, d := u.Limit, u.Decision
		s := admin.State{
			Plan: u.Plan, Override: u.Override, Limit: limit.String(), Unlimited: limit.Unlimited,
			Allowed: d.Allowed, LockedOut: d.LockedOut, Degraded: d.Degraded,
			RetryAfter: d.RetryAfter.Seconds(), ResetAfter: d.ResetAfter.Seconds(),
		}
		if !limit.Unlimited {
			s.Capacity, s.Remaining = d.Limit, d.Remaining
		}
		a.InUse = a.InUse || d.LockedOut || d.Remaining < d.Limit
		a.Limits = append(a.Limits, s)
	}
	return a, nil
}

func badRequest(format string, args ...any) error {
	return &door.RequestError{Status: http.StatusBadRequest, Detail: fmt.Sprintf(format, args...)}
}

func unavailable(format string, args ...any) error {
	return &door.RequestError{Status: http.StatusServiceUnavailable, Detail: fmt.Sprintf(format, args...)}
}
