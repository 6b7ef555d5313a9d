package envoy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// generator makes random files and requests from a small vocabulary, so that
// they often meet.
type generator struct {
	*rand.Rand
	// recent adds what upstream gained after the pinned build: * within a value,
	// today's quota_mode, and metadata.
	recent bool
	// A file has either metadata or values in metrics, since upstream loses a
	// rule's metadata when it has both.
	metadata bool
	// A file has one unit. Upstream knows a window only by its start, so on some
	// dates a descriptor's own limit would share a counter of another unit.
	unit  string
	paths [][]*entry // the descriptors of the last file
}

var (
	keys   = []string{"user", "path", "remote_address"}
	values = []string{"x", "x1", "x2", "y", "yx", "xy1", "x*", "200", "192.0.2.1", "é|:", ""}
	// The units are long, so that no window ends during the test.
	longUnits = []string{"day", "DAY", "Week", "month", "year"}
	names     = []string{"n1", "n2", "n3"}
)

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) file(domain string) string {
	g.paths, g.unit, g.metadata = nil, pick(g, longUnits...), g.recent && g.oneIn(2)
	var b strings.Builder
	fmt.Fprintf(&b, "domain: %s\n", domain)
	g.descriptors(&b, "", nil)
	b.WriteString("- {key: blocked, rate_limit: {unit: day, requests_per_unit: 0}}\n")
	for _, unit := range []string{"second", "minute", "hour"} {
		fmt.Fprintf(&b, "- {key: short, value: %s, rate_limit: {unit: %[1]s, requests_per_unit: 7}}\n", unit)
	}
	return b.String()
}

func (g *generator) descriptors(b *strings.Builder, indent string, above []*entry) {
	written := []string{"", "", "", "x", "y", "x1", "200", "x*", "y*", "xy*", "*"}
	if g.recent {
		written = append(written, "*1", "x*1", "*y*")
	}
	b.WriteString(indent + "descriptors:\n")
	seen := map[string]bool{}
	for range 7 - 2*len(above) {
		e := &entry{Key: pick(g, keys...), Value: pick(g, written...)}
		if seen[e.String()] {
			continue
		}
		seen[e.String()] = true
		path := append(slices.Clip(above), e)
		g.paths = append(g.paths, path)
		fmt.Fprintf(b, "%s- key: %s\n", indent, e.Key)
		for _, line := range g.fields(e.Value) {
			b.WriteString(indent + "  " + line + "\n")
		}
		if len(path) < 3 && g.oneIn(2) {
			g.descriptors(b, indent+"  ", path)
		}
	}
}

func (g *generator) fields(value string) (lines []string) {
	add := func(when bool, format string, args ...any) bool {
		if when {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
		return when
	}
	if !add(value == "200", "value: 200") {
		add(value != "", "value: %q", value)
	}
	add(strings.Contains(value, "*") && g.oneIn(2), "share_threshold: true")
	shadow := add(g.oneIn(6), "shadow_mode: %s", pick(g, "true", "yes"))
	add(g.recent && g.oneIn(3), "quota_mode: true")
	if g.metadata {
		add(g.oneIn(2), "metadata: {%s: %s}", pick(g, names...), pick(g, "1", "a", "true", "[1.5, {b: c}]"))
	} else {
		add(g.oneIn(6), "detailed_metric: true")
		add(g.oneIn(6), "value_to_metric: true")
	}
	if !add(!g.oneIn(6), "rate_limit:") {
		return lines
	}
	if !add(g.oneIn(10), "  unlimited: true") {
		add(true, "  unit: %s", g.unit)
		add(true, "  requests_per_unit: %d", 1+g.IntN(30))
	}
	n := g.IntN(len(names))
	if !add(shadow, "  name: shadow") {
		add(g.oneIn(2), "  name: %s", names[n])
	}
	add(g.oneIn(4), "  replaces: [{name: %s}]", names[(n+1)%len(names)])
	return lines
}

// request asks about the last file.
func (g *generator) request(domain string) *pb.RateLimitRequest {
	req := &pb.RateLimitRequest{Domain: domain, HitsAddend: pick[uint32](g, 0, 0, 0, 0, 0, 1, 1, 2, 5)}
	if g.oneIn(50) {
		req.Domain = "unknown"
	}
	for range 1 + g.IntN(4) {
		d := g.descriptor()
		if len(req.Descriptors) > 0 && g.oneIn(12) {
			d = req.Descriptors[0]
		}
		req.Descriptors = append(req.Descriptors, d)
	}
	return req
}

func (g *generator) descriptor() *common.RateLimitDescriptor {
	d := &common.RateLimitDescriptor{}
	switch g.IntN(40) {
	case 0:
		d.Entries = []*entry{{Key: "blocked", Value: "x"}}
		return d
	case 1: // only looks, since the window may end between the two answers
		d.Entries, d.HitsAddend = []*entry{{Key: "short", Value: pick(g, "second", "minute", "hour")}}, wrapperspb.UInt64(0)
		return d
	}
	for _, e := range pick(g, g.paths...) {
		value := strings.ReplaceAll(e.Value, "*", pick(g, "", "1", "y"))
		if e.Value == "" || g.oneIn(8) {
			value = pick(g, values...)
		}
		d.Entries = append(d.Entries, &entry{Key: e.Key, Value: value})
	}
	if g.oneIn(15) {
		d.Entries = append(d.Entries, &entry{Key: pick(g, keys...), Value: pick(g, values...)})
	}
	if g.oneIn(8) {
		d.HitsAddend = wrapperspb.UInt64(pick[uint64](g, 0, 0, 1, 3, 40))
	}
	if g.oneIn(12) {
		d.Limit = &common.RateLimitDescriptor_RateLimitOverride{
			RequestsPerUnit: 1 + g.Uint32N(60),
			Unit:            typev3.RateLimitUnit(pb.RateLimitResponse_RateLimit_Unit_value[strings.ToUpper(g.unit)]),
		}
	}
	return d
}
