package door

import (
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/weir/weir"
)

// The names of the headers, as net/http spells them.
const (
	HeaderPolicy     = "Ratelimit-Policy"
	HeaderRateLimit  = "Ratelimit"
	HeaderLimit      = "X-Ratelimit-Limit"
	HeaderRemaining  = "X-Ratelimit-Remaining"
	HeaderReset      = "X-Ratelimit-Reset"
	HeaderRetryAfter = "Retry-After"
)

// Seconds rounds a wait up to whole seconds.
func Seconds(d time.Duration) int64 {
	s := int64(d / time.Second)
	if d%time.Second > 0 {
		s++
	}
	return s
}

// shown reports whether clients are told of a check.
func shown(c *weir.Check) bool { return !c.Shadow && c.Decision.Limit != math.MaxInt64 }

// Binding returns the check that d, the result of AllowAll, came from, or nil
// if no limit was enforced.
func Binding(checks []weir.Check, d weir.Decision) *weir.Check {
	for i := range checks {
		c := &checks[i]
		if d.Degraded = c.Decision.Degraded; shown(c) && (len(checks) == 1 || c.Decision == d) {
			return c
		}
	}
	return nil
}

// SetHeaders describes decided checks, whose joint result is d. RateLimit-Policy
// lists every enforced limit; the other headers speak of the one that binds.
// The headers of an outer middleware stay if its limit is the tighter.
func SetHeaders(h http.Header, checks []weir.Check, d weir.Decision) {
	binding := Binding(checks, d)
	if binding == nil {
		return
	}
	s := slabs.Get().(*slab)
	defer slabs.Put(s)
	w, outer := s.word(binding), h[HeaderPolicy]
	policies := w.policy
	if len(checks) > 1 || len(outer) > 0 {
		policies = listPolicies(s, outer, checks)
	}
	if len(outer) > 0 && d.Allowed && Remaining(h) < d.Remaining {
		h[HeaderPolicy] = []string{policies}
		return
	}
	more, n := d.RefillAfter, 5
	if d.RetryAfter > 0 {
		more, n = min(more, d.RetryAfter), 6
	}

	// The other values are cut from one string.
	var space [96]byte
	b := append(append(space[:0], w.quotedName...), ";r="...)
	remaining := len(b)
	b = strconv.AppendInt(b, d.Remaining, 10)
	remainingEnd := len(b)
	b = strconv.AppendInt(append(b, ";t="...), Seconds(more), 10)
	reset := len(b)
	b = strconv.AppendInt(b, (binding.Time().UnixMicro()+d.ResetAfter.Microseconds()+999_999)/1_000_000, 10)
	retry := len(b)
	if d.RetryAfter > 0 {
		b = strconv.AppendInt(b, Seconds(d.RetryAfter), 10)
	}
	text, v := s.keep(b), s.room(n)
	v[0], v[1], v[2], v[3], v[4] = policies, text[:reset], w.capacityText, text[remaining:remainingEnd], text[reset:retry]
	h[HeaderPolicy], h[HeaderRateLimit] = v[0:1:1], v[1:2:2]
	h[HeaderLimit], h[HeaderRemaining], h[HeaderReset] = v[2:3:3], v[3:4:4], v[4:5:5]
	if d.RetryAfter > 0 {
		v[5], h[HeaderRetryAfter] = text[retry:], v[5:]
	}
}

func listPolicies(s *slab, outer []string, checks []weir.Check) string {
	var space [256]byte
	b := space[:0]
	if len(outer) > 0 {
		b = append(b, outer[0]...)
	}
	for i := range checks {
		if c := &checks[i]; shown(c) {
			if len(b) > 0 {
				b = append(b, ", "...)
			}
			b = appendPolicy(b, c.Limiter)
		}
	}
	return s.keep(b)
}

// Remaining reads X-RateLimit-Remaining; without it, nothing is running out.
func Remaining(h http.Header) int64 {
	if n, err := strconv.ParseInt(h.Get(HeaderRemaining), 10, 64); err == nil {
		return n
	}
	return math.MaxInt64
}

func appendPolicy(b []byte, l *weir.Limiter) []byte {
	limit := l.Limit()
	b = strconv.AppendInt(append(appendName(b, l.Name()), ";q="...), limit.Count, 10)
	switch {
	case limit.Algorithm == weir.Concurrency:
		return append(b, `;qu="concurrent-requests"`...)
	case limit.Calendar == weir.Day:
		return append(b, ";w=86400"...)
	case limit.Calendar == weir.Week:
		return append(b, ";w=604800"...)
	case limit.Per == 0 || limit.Per%time.Second != 0:
		return b // w is whole seconds, and optional
	default:
		return strconv.AppendInt(append(b, ";w="...), int64(limit.Per/time.Second), 10)
	}
}

// appendName quotes a name so that it is both an RFC 9651 string and a JSON
// one. Bytes that either would have to escape are written as %XX.
func appendName(b []byte, name string) []byte {
	const hex = "0123456789ABCDEF"
	b = append(b, '"')
	for i := range len(name) {
		if c := name[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || c == '%' {
			b = append(b, '%', hex[c>>4], hex[c&15])
		} else {
			b = append(b, c)
		}
	}
	return append(b, '"')
}
