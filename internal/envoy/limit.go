package envoy

import (
	"cmp"
	"strings"
	"time"

	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"go.yaml.in/yaml/v4"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/period"
	"github.com/weir/weir/internal/yamlfile"
)

// rateLimit reads a rate_limit into its rule.
func (r reader) rateLimit(n *yaml.Node, rule *rule) {
	f := r.fields(n, "rate_limit", limitFields)
	if f == nil {
		return
	}
	name, count := r.text(f, "name").Value, r.count(f, "requests_per_unit", 0)
	for _, item := range r.list(f, "replaces") {
		other := r.text(r.fields(item, "an item of replaces", []string{"name"}), "name")
		switch at := cmp.Or(other.Pos, yamlfile.At(item)); other.Value {
		case "":
			r.Errorf(at, "an item of replaces needs the name of another limit")
		case name:
			r.Errorf(at, "a limit cannot replace its own name")
		}
		rule.replaces = append(rule.replaces, other.Value)
	}
	if r.flag(f, "unlimited") {
		rule.limit.Unlimited = true
		r.nothingToLimit(f)
		return
	}
	rule.limit = weir.Limit{Algorithm: r.algorithm(f), Count: int64(count), Per: r.period(f, n), Burst: int64(r.count(f, "burst", 1))}
	switch {
	case rule.limit.Burst > 0 && rule.limit.Algorithm != weir.TokenBucket:
		r.Errorf(yamlfile.At(f["burst"]), "burst needs algorithm: token_bucket")
	case f["requests_per_unit"] == nil:
		r.warn(yamlfile.At(n), "requests_per_unit is missing, so this limit denies everything")
	}
	if rule.limit.Per > 0 {
		rule.current = describe(name, count, rule.limit.Per)
	}
}

func (r reader) nothingToLimit(f fields) {
	// Upstream minds only a unit that it knows.
	if unit := r.text(f, "unit"); unitNamed(unit.Value) != 0 {
		r.Errorf(unit.Pos, "an unlimited limit has no unit: remove one of the two")
	}
	for _, name := range addedLimitFields {
		if n := f[name]; n != nil {
			r.Errorf(yamlfile.At(n), "an unlimited limit has no %s: remove one of the two", name)
		}
	}
}

func unitNamed(name string) time.Duration {
	return lengthOf(unit(pb.RateLimitResponse_RateLimit_Unit_value[strings.ToUpper(name)]))
}

func (r reader) algorithm(f fields) weir.Algorithm {
	t := r.text(f, "algorithm")
	if !t.Given() {
		return weir.FixedWindow
	}
	a, err := weir.ParseAlgorithm(t.Value)
	switch {
	case err != nil:
		r.Errorf(t.Pos, "unknown algorithm %q: use fixed_window, token_bucket, sliding_window or sliding_log", t.Value)
	case a == weir.Concurrency:
		r.Errorf(t.Pos, "concurrency cannot be limited here, since Envoy's protocol has no leases")
	}
	return a
}

// period reads unit, or period in its place. It returns zero after a fault.
func (r reader) period(f fields, limit *yaml.Node) time.Duration {
	const known = "second, minute, hour, day, week, month or year"
	unit, text := r.text(f, "unit"), r.text(f, "period")
	switch {
	case unit.Given() && text.Given():
		r.Errorf(text.Pos, "period takes the place of unit: remove one of the two")
	case unit.Given() && unitNamed(unit.Value) == 0:
		r.Errorf(unit.Pos, "unknown unit %q: use %s, or write period: 5m in its place", unit.Value, known)
	case unit.Given():
		return unitNamed(unit.Value)
	case text.Given():
		per, err := period.Parse(text.Value)
		if err == nil && (per < time.Microsecond || per > weir.MaxPeriod || per%time.Microsecond != 0) {
			r.Errorf(text.Pos, "period must be whole microseconds, above zero and at most 366 days")
			return 0
		}
		if err != nil {
			r.Errorf(text.Pos, "%v", err)
		}
		return per
	default:
		r.Errorf(yamlfile.At(limit), "rate_limit needs a unit (%s), a period, or unlimited: true", known)
	}
	return 0
}
