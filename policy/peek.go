package policy

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/door"
)

// Usage is where a key stands against one of a rule's limits.
type Usage struct {
	// Key is the key as it is stored and as observers see it. It is no secret.
	Key string
	// Plan names the plan that has this limit; it is empty for the rule's own
	// limit and for an override.
	Plan string
	// Override says that the limit is this key's alone.
	Override bool
	Limit    weir.Limit
	Decision weir.Decision
}

// Peek says where a key stands, and spends nothing. The result has the key's
// override if there is one. Otherwise it has the rule's limit and then each
// plan's, since only a request tells which plan a key is on.
//
// key is a value as for [Rule.Check], a client's address, or a stored key as in
// [weir.Event]: "id:…" for a secret, "ip:…" for a client that sent no value.
func (r *Rule) Peek(ctx context.Context, key string) (usages []Usage, err error) {
	used := func(u Usage) bool { return !u.Decision.Allowed || u.Decision.Remaining < u.Decision.Limit }
	for _, reading := range r.readings(key) {
		if usages, err = r.peek(ctx, reading); err != nil || slices.ContainsFunc(usages, used) {
			break
		}
	}
	return usages, err
}

func (r *Rule) peek(ctx context.Context, typed string) ([]Usage, error) {
	key, override := r.locateTyped(typed)
	plans := []string{""}
	if override == nil {
		plans = append(plans, slices.Sorted(maps.Keys(r.plans))...)
	}
	var usages []Usage
	for _, plan := range plans {
		t := override.or(r.plan(plan))
		d, err := t.limiter.Peek(ctx, key)
		if err != nil {
			return nil, err
		}
		usages = append(usages, Usage{key, plan, override != nil, t.limit, d})
	}
	return usages, nil
}

// Reset forgets a key's use and lockout under all of the rule's limits. key is
// as for [Rule.Peek]. It tries them all even after an error, since a store that
// is down may still forget the key in this process.
func (r *Rule) Reset(ctx context.Context, key string) (err error) {
	for _, reading := range r.readings(key) {
		stored, _ := r.locateTyped(reading)
		for _, t := range r.series {
			err = cmp.Or(err, t.limiter.Reset(ctx, stored))
		}
	}
	return err
}

// readings lists what an operator may mean. An address may be a key's value, or
// a client that sent none.
func (r *Rule) readings(typed string) []string {
	if !r.byAddress() && parseClient(typed, &r.set.clients).IsValid() {
		return []string{typed, door.AddressKey(typed)}
	}
	return []string{typed}
}
