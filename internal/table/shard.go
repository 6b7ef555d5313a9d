package table

import (
	"sync"

	"github.com/weir/weir/internal/algo"
)

// shard is a dense list of slots under one lock, and an open-addressed index
// into it. Only the index needs empty room, and it is an eighth the size.
type shard struct {
	mu    sync.Mutex
	index []uint32 // 16 bits of the id, then the position plus one; 0 is empty
	slots []slot
	boxes []*box // beside slots; nil until one is needed
	table *Table
	order uint64 // shards are locked in this order
	hand  int    // where the search for idle keys goes on
	bytes int64  // of the three slices, as last counted
	floor int64  // when a key was last dropped
	asked uint64 // how often a new key has asked for room
}

const (
	absent       = -1
	positionMask = 1<<16 - 1
)

func (s *shard) home(lo uint64) int { return int((lo >> 32) * uint64(len(s.index)) >> 32) }

func (s *shard) next(i int) int {
	if i++; i == len(s.index) {
		return 0
	}
	return i
}

// find returns the position of k, or absent.
func (s *shard) find(k id) int {
	if len(s.index) == 0 {
		return absent
	}
	for i := s.home(k.lo); s.index[i] != 0; i = s.next(i) {
		if e := s.index[i]; uint16(e>>16) == uint16(k.lo) {
			if pos := int(e&positionMask) - 1; s.slots[pos].id() == k {
				return pos
			}
		}
	}
	return absent
}

func (s *shard) link(pos int) {
	lo := s.slots[pos].idLo
	i := s.home(lo)
	for s.index[i] != 0 {
		i = s.next(i)
	}
	s.index[i] = uint32(lo)<<16 | uint32(pos+1)
}

func (s *shard) unlink(pos int) {
	gap := s.home(s.slots[pos].idLo)
	for int(s.index[gap]&positionMask) != pos+1 {
		gap = s.next(gap)
	}
	// Pull back every later entry whose search would stop at the gap.
	for i := s.next(gap); s.index[i] != 0; i = s.next(i) {
		home := s.home(s.slots[s.index[i]&positionMask-1].idLo)
		if gap < i && (home <= gap || home > i) || gap > i && home <= gap && home > i {
			s.index[gap], gap = s.index[i], i
		}
	}
	s.index[gap] = 0
}

// load reads the record at pos. A boxed record shares its log and holds with
// the copy, so a copy that is changed must be saved.
func (s *shard) load(pos int, r *algo.Record) {
	sl := &s.slots[pos]
	if sl.class() == boxed {
		*r = s.boxes[pos].Record
		return
	}
	*r = algo.Record{State: sl.state(), Spec: (*s.table.byIndex.Load())[sl.class()].spec}
}

// save writes r at pos, in the slot itself if class names r.Spec and it fits.
func (s *shard) save(pos int, k id, class uint16, r *algo.Record) {
	if class != boxed && r.Lock == 0 && r.Holds == nil {
		s.slots[pos] = makeSlot(k, class, r.State)
		s.unbox(pos)
		return
	}
	s.slots[pos] = makeSlot(k, boxed, algo.State{At: r.At})
	if s.boxes == nil {
		s.boxes = make([]*box, cap(s.slots))
		s.recount()
	}
	if s.boxes[pos] == nil {
		s.boxes[pos] = &box{}
	}
	s.boxes[pos].Record = *r
	s.weigh(s.boxes[pos])
}

// weigh counts the bytes of a box that may have changed.
func (s *shard) weigh(b *box) {
	if bytes := boxBytes + b.Bytes(); bytes != b.bytes {
		s.table.bytes.Add(bytes - b.bytes)
		b.bytes = bytes
	}
}

func (s *shard) unbox(pos int) {
	if s.boxes != nil && s.boxes[pos] != nil {
		s.table.bytes.Add(-s.boxes[pos].bytes)
		s.boxes[pos] = nil
	}
}

// insert makes a slot for k, which the caller must then save to.
func (s *shard) insert(k id) int {
	pos := len(s.slots)
	if pos == cap(s.slots) {
		s.resize(grown(pos))
	}
	s.slots = append(s.slots, makeSlot(k, boxed, algo.State{}))
	s.link(pos)
	return pos
}

// remove drops the slot at pos and moves the last one there.
func (s *shard) remove(pos int) {
	s.unbox(pos)
	s.unlink(pos)
	last := len(s.slots) - 1
	if pos != last {
		s.unlink(last)
		s.slots[pos] = s.slots[last]
		s.link(pos)
		if s.boxes != nil {
			s.boxes[pos], s.boxes[last] = s.boxes[last], nil
		}
	}
	s.slots = s.slots[:last]
}

// grown is the capacity after n. Small steps leave little memory unused.
func grown(n int) int { return n + n/8 + 4 }

func (s *shard) resize(n int) {
	old := s.slots
	slots := make([]slot, n)
	copy(slots, old) // straight after make, which then clears only the rest
	s.slots = slots[:len(old)]
	if s.boxes != nil {
		boxes := make([]*box, n)
		copy(boxes, s.boxes)
		s.boxes = boxes
	}
	if size := len(s.index); 4*n > 3*size || 4*n < size {
		s.index = make([]uint32, (7*n+3)/4) // always with an empty entry, which ends searches
		for pos := range s.slots {
			s.link(pos)
		}
	}
	s.recount()
}

func (s *shard) recount() {
	bytes := int64(cap(s.slots)*slotBytes + len(s.index)*4 + len(s.boxes)*8)
	s.table.bytes.Add(bytes - s.bytes)
	s.bytes = bytes
}
