package algo

import "container/heap"

// reservationLife is how long a reservation can be settled.
const reservationLife = 15 * 60 * second

// HoldLife is how long a hold lasts unless it is renewed.
func (s *Spec) HoldLife() int64 {
	if s.Kind == Concurrency {
		return s.Per
	}
	return reservationLife
}

// Hold identifies an open reservation or lease. All three fields must match,
// so a receipt that was tampered with settles nothing.
type Hold struct {
	ID   uint64 // zero for no hold
	Cost int64
	At   int64
}

// Holds is a key's open holds.
type Holds struct {
	Total int64
	// unrefilled is the part of Total that a token bucket has not yet got
	// back by itself, and so the most that refunds may return.
	unrefilled State
	open       map[Hold]*timedHold
	byExpiry   holdHeap
}

type timedHold struct {
	Hold
	expires int64
	index   int
}

func (h *Holds) add(hold Hold, expires int64) {
	if h.open == nil {
		h.open = map[Hold]*timedHold{}
	}
	t := &timedHold{Hold: hold, expires: expires}
	h.open[hold] = t
	heap.Push(&h.byExpiry, t)
	h.Total += hold.Cost
	h.unrefilled.Used += hold.Cost
}

func (h *Holds) find(hold Hold) *timedHold {
	if h == nil {
		return nil
	}
	return h.open[hold]
}

func (h *Holds) remove(t *timedHold) {
	delete(h.open, t.Hold)
	heap.Remove(&h.byExpiry, t.index)
	h.Total -= t.Cost
}

func (h *Holds) renew(t *timedHold, expires int64) {
	t.expires = expires
	heap.Fix(&h.byExpiry, t.index)
}

func (h *Holds) lapse(now int64) {
	for len(h.byExpiry) > 0 && h.byExpiry[0].expires <= now {
		h.remove(h.byExpiry[0])
	}
}

func (h *Holds) shift(by int64) {
	for _, t := range h.byExpiry {
		t.expires += by
	}
}

type holdHeap []*timedHold

func (h holdHeap) Len() int           { return len(h) }
func (h holdHeap) Less(i, j int) bool { return h[i].expires < h[j].expires }

func (h holdHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *holdHeap) Push(x any) {
	t := x.(*timedHold)
	t.index = len(*h)
	*h = append(*h, t)
}

func (h *holdHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return t
}
