package table

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/algo"
	"github.com/weir/weir/internal/txn"
)

const firstHoldBytes = 512

var errFull = fmt.Errorf("%w: open reservations fill the memory cap", txn.ErrOverloaded)

// work is an entry's record while an operation runs.
type work struct {
	record algo.Record
	class  *Class
	Place
	need   int64  // the entry's cost and that of earlier ones on its key
	owner  int    // the first entry on the same key, whose record is used
	saveAs uint16 // the class index of record.Spec
	stored bool
	shared bool // the key has no room, and uses the overflow record
}

// Do runs an operation atomically. Every entry's Prepared is a *Class, and
// they need not belong to one table.
func Do(op txn.Op, entries []txn.Entry) error {
	var (
		fewWorks  [few]work
		fewShards [few]*shard
	)
	works, shards := fewWorks[:], fewShards[:0]
	if len(entries) > len(works) {
		works = make([]work, len(entries))
	}
	works = works[:len(entries)]
	for i := range entries {
		w := &works[i]
		w.class = entries[i].Prepared.(*Class)
		w.Place = w.class.Locate(entries[i].Key)
		shards = append(shards, w.shard)
	}
	if len(shards) > 1 {
		slices.SortFunc(shards, func(a, b *shard) int { return cmp.Compare(a.order, b.order) })
		shards = slices.Compact(shards)
	}
	for _, s := range shards {
		s.mu.Lock()
	}
	err := run(op, entries, works)
	for _, s := range shards {
		s.mu.Unlock()
	}
	for i := range works {
		works[i].class.table.tend(entries[i].Now)
	}
	return err
}

func run(op txn.Op, entries []txn.Entry, works []work) (err error) {
	// Making room moves and changes records, so it comes before any is read.
	for i := range works {
		works[i].place(op, &entries[i], works[:i])
	}
	for i := range works {
		w, e := &works[i], &entries[i]
		if w.owner == i {
			w.read(e.Now)
		}
		if op == txn.Take && e.Hold.ID != 0 && w.class.table.spare() < firstHoldBytes {
			err = errFull
		}
	}
	switch {
	case err != nil:
	case op.Judges():
		decide(op, entries, works)
	default:
		for i := range works {
			works[i].amend(op, &entries[i], &works[works[i].owner].record)
		}
	}
	for i := range works {
		if w := &works[i]; w.owner == i {
			w.write(entries[i].Now)
		}
	}
	return err
}

// place finds where the entry's state lives.
func (w *work) place(op txn.Op, e *txn.Entry, earlier []work) {
	if w.stored = w.shard.find(w.id) != absent; !w.stored && op <= txn.Refuse {
		pending := 0
		for i := range earlier {
			if o := &earlier[i]; o.shard == w.shard && !o.stored {
				pending++
			}
		}
		if w.shared = !w.shard.makeRoom(w.class, pending, e.Now); w.shared {
			w.class.table.overflows.Add(1)
		}
	} else if op == txn.Settle || op == txn.Renew {
		pos := w.shard.find(w.class.overflowID())
		w.shared = pos != absent && w.shard.slots[pos].class() == boxed && w.shard.boxes[pos].IsOpen(e.Hold)
	}
	if w.shared {
		w.id = w.class.overflowID()
	}
	w.owner, w.need = len(earlier), e.Cost
	for i := range earlier {
		if o := &earlier[i]; o.id == w.id && o.shard == w.shard {
			w.owner, w.need = o.owner, min(o.need+e.Cost, algo.MaxUse)
		}
	}
}

func (w *work) read(now int64) {
	if pos := w.shard.find(w.id); pos != absent {
		w.shard.load(pos, &w.record)
		w.saveAs = w.shard.slots[pos].class()
	} else {
		w.record.At, w.record.Spec = w.shard.birth(now), w.class.spec
	}
	if w.record.Spec == w.class.spec {
		w.saveAs = w.class.index
	}
	w.record.Advance(now)
}

func (w *work) write(now int64) {
	pos := w.shard.find(w.id)
	if pos == absent {
		if w.record.Unused() {
			return
		}
		if w.stored { // evicted by another entry of this call
			w.shard.makeRoom(w.class, 0, now)
		}
		pos = w.shard.insert(w.id)
	}
	w.shard.save(pos, w.id, w.saveAs, &w.record)
}
