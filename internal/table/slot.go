package table

import "github.com/weir/weir/internal/algo"

// slot is a key and its state in 32 bytes that hold no pointer, so the
// garbage collector never looks at them.
type slot struct {
	idLo uint64
	meta uint64 // id.hi (26 bits), class index (16), the high bits of Used (22)
	at   int64
	use  uint64 // the low bits of Used (19), Part (45)
}

const (
	slotBytes = 32

	partBits     = 45
	usedLowBits  = 64 - partBits
	usedHighBits = 22
)

func makeSlot(k id, class uint16, st algo.State) slot {
	return slot{
		idLo: k.lo,
		meta: k.hi<<(64-idHiBits) | uint64(class)<<usedHighBits | uint64(st.Used)>>usedLowBits,
		at:   st.At,
		use:  uint64(st.Used)<<partBits | uint64(st.Part),
	}
}

func (s *slot) id() id { return id{s.idLo, s.meta >> (64 - idHiBits)} }

func (s *slot) class() uint16 { return uint16(s.meta >> usedHighBits) }

func (s *slot) state() algo.State {
	return algo.State{
		At:   s.at,
		Used: int64(s.meta&(1<<usedHighBits-1)<<usedLowBits | s.use>>partBits),
		Part: int64(s.use & (1<<partBits - 1)),
	}
}

// box holds a record that does not fit a slot.
type box struct {
	algo.Record
	bytes int64 // as last counted
}

const boxBytes = 64
