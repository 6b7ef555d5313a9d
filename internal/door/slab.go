package door

import (
	"strconv"
	"strings"
	"sync"

	"github.com/weir/weir"
)

// slab hands out header values cut from larger allocations, since making two
// for each response would cost more than its decision. No slice is handed out
// twice. A value that someone keeps holds on to 2 KiB.
type slab struct {
	text   strings.Builder
	values []string
	last   wording
}

const slabText, slabValues = 1024, 64

var slabs = sync.Pool{New: func() any { return new(slab) }}

// keep returns a copy of b.
func (s *slab) keep(b []byte) string {
	if s.text.Cap()-s.text.Len() < len(b) {
		s.text.Reset()
		s.text.Grow(max(slabText, len(b)))
	}
	s.text.Write(b)
	return s.text.String()[s.text.Len()-len(b):]
}

// room returns n empty values.
func (s *slab) room(n int) (values []string) {
	if len(s.values) < n {
		s.values = make([]string, slabValues)
	}
	values, s.values = s.values[:n:n], s.values[n:]
	return values
}

// wording is what all responses say alike of one limit.
type wording struct {
	name  string
	limit weir.Limit

	quotedName, policy string
	capacity           int64
	capacityText       string
}

// word returns the wording for a decided check. The next is likely to be the same.
func (s *slab) word(c *weir.Check) *wording {
	w := &s.last
	if name, limit := c.Limiter.Name(), c.Limiter.Limit(); name != w.name || limit != w.limit || c.Decision.Limit != w.capacity {
		var space [128]byte
		policy := appendPolicy(space[:0], c.Limiter)
		text := s.keep(strconv.AppendInt(policy, c.Decision.Limit, 10))
		w.name, w.limit, w.capacity = name, limit, c.Decision.Limit
		w.quotedName, w.policy, w.capacityText = text[:strings.IndexByte(text[1:], '"')+2], text[:len(policy)], text[len(policy):]
	}
	return w
}
