package redisstore

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/clock"
)

const (
	// batchEntries keeps one script from stalling Redis for more than about
	// half a millisecond.
	batchEntries = 128
	maxQueued    = 64 // batches
	// With two batches under way, Redis runs one while the other is read and
	// refilled. Full ones need not wait for company, and matter on a slow link.
	usualInFlight = 2
	maxInFlight   = 8
)

var (
	errTimeout    = errors.New("no reply within the timeout")
	errOverloaded = fmt.Errorf("%w: more calls are waiting than Redis can answer in time", weir.ErrOverloaded)
)

// lane carries calls to one Redis server. It has no goroutine while idle, and
// no timer that delays a call: callers who arrive while the line is busy
// simply end up in the same batch.
type lane struct {
	store    *Store
	down     atomic.Bool
	offset   atomic.Int64 // how far Redis's clock is ahead of ours, at least
	releases releases
	alarm    alarm

	mu       sync.Mutex
	queue    []*batch // not yet sent; the last is being filled
	inFlight int
	crowded  bool // the last batch was shared, so the next caller is hardly alone
}

// batch is calls that share a round trip, and the first one's deadline.
type batch struct {
	calls    []*call
	entries  int
	deadline time.Duration // by clock.Elapsed
	key      string        // a client key in it, to probe with
	done     chan struct{}
	err      error

	completed atomic.Bool // by the reply or the timeout, whichever came first
}

// submit waits for c's reply. With an error, it also returns the batch if c
// may have been sent in it.
func (l *lane) submit(ctx context.Context, c *call, key string, deadline time.Duration) (*batch, error) {
	var expired <-chan time.Time
	for {
		b, joined, alone := l.join(ctx, c, key, deadline)
		if b == nil {
			return nil, weir.ErrUnavailable
		}
		if alone {
			if l.exchange(b) {
				go l.drain()
			}
			return b, b.result(c)
		}
		// A batch ends by its own deadline, so most callers need no timer.
		if expired == nil && (!joined || b.deadline > deadline+time.Millisecond) {
			expired = time.After(deadline - clock.Elapsed())
		}
		err := wait(ctx, b.done, expired)
		// Unless the batch is about to time out as well, the time went on
		// waiting behind others, and must not buy a local decision.
		if errors.Is(err, errTimeout) && l.store.lanesDown.Load() == 0 && (!joined || b.deadline-deadline > l.store.timeout/8) {
			err = errOverloaded
		}
		switch {
		case err != nil && (!joined || !c.claimed.Swap(true)):
			return nil, err
		case err != nil:
			return b, err
		case joined:
			return b, b.result(c)
		}
	}
}

func wait(ctx context.Context, done <-chan struct{}, expired <-chan time.Time) error {
	if ctx.Done() == nil && expired == nil {
		<-done
		return nil
	}
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-expired:
		return errTimeout
	}
}

func (b *batch) result(c *call) error {
	if b.err != nil {
		return b.err
	}
	return c.err
}

// join puts c in a batch, which the caller must send itself if it is alone. If
// the queue is full it returns the batch to wait for before trying again, and
// if the lane is down, none.
func (l *lane) join(ctx context.Context, c *call, key string, deadline time.Duration) (b *batch, joined, alone bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := len(l.queue)
	switch {
	case l.down.Load():
		return nil, false, false
	case n > 0 && l.queue[n-1].entries < batchEntries:
		b = l.queue[n-1]
	case n == maxQueued:
		return l.queue[0], false, false
	default:
		// A call that has used up much of its time elsewhere must not make a
		// healthy server look dead, so a batch gets the whole timeout.
		now := clock.Elapsed()
		b = &batch{deadline: now + l.store.timeout, key: key, done: make(chan struct{})}
		if l.inFlight == 0 && !l.crowded && l.store.punctual && b.deadline <= deadline+time.Millisecond && !dueBefore(ctx, l.store.timeout) {
			l.inFlight++
			b.calls = []*call{c}
			return b, true, true
		}
		b.calls = make([]*call, 0, 32)
		l.queue = append(l.queue, b)
		if l.inFlight < usualInFlight || n > 0 && l.inFlight < maxInFlight {
			l.inFlight++
			go l.drain()
		}
	}
	b.calls, b.entries = append(b.calls, c), b.entries+len(c.parts)
	return b, true, false
}

func dueBefore(ctx context.Context, d time.Duration) bool {
	deadline, ok := ctx.Deadline()
	return ok && time.Until(deadline) < d
}

// drain sends batches until none waits. It owns one count of inFlight.
func (l *lane) drain() {
	for {
		runtime.Gosched() // callers who were just woken get into the next batch
		if b := l.next(); b == nil || !l.exchange(b) {
			return
		}
	}
}

// next takes the batch to send, or gives up the caller's count of inFlight.
func (l *lane) next() *batch {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.queue) > 0 && (l.inFlight <= usualInFlight || len(l.queue) > 1) {
		b := l.queue[0]
		l.queue[0], l.queue = nil, l.queue[1:]
		// Redis is answering, but this batch has stood in a backlog for so
		// long that sending it would end in a timeout, and so a false outage.
		if len(l.queue) == 0 || b.deadline-clock.Elapsed() > l.store.timeout/2 {
			return b
		}
		b.finish(errOverloaded)
	}
	l.inFlight--
	return nil
}

func (b *batch) finish(err error) {
	b.err = err
	close(b.done)
}

// exchange sends b and wakes its callers. It reports whether the caller still
// owns its count of inFlight, and so has to go on with the queue.
func (l *lane) exchange(b *batch) bool {
	s, started := l.store, clock.Elapsed()
	calls := b.calls[:0]
	for _, c := range b.calls {
		if !c.claimed.Swap(true) {
			calls = append(calls, c)
		}
	}
	if len(calls) == 0 {
		return l.complete(b, nil, nil)
	}
	ctx := l.alarm.until(b.deadline, s.timeout/64)
	if !s.punctual {
		// The client may keep this goroutine for much longer; nobody waits for that.
		defer context.AfterFunc(ctx, func() {
			if l.complete(b, errTimeout, errTimeout) {
				l.drain()
			}
		})()
	}
	run(ctx, s.client, calls)
	var failure error
	for _, c := range calls {
		if c.err != nil && !moving(c.err) {
			failure = c.err
		}
	}
	if c := calls[0]; c.err == nil {
		l.offset.Store(c.clock - clock.Now())
	}
	if s.observe != nil {
		s.observe(Batch{Size: len(calls), Took: clock.Elapsed() - started, Err: failure})
	}
	return l.complete(b, nil, failure)
}

// complete ends a batch that was sent, unless that has happened already, and
// reports whether more are waiting. If not, the count of inFlight is given up.
// err is for all its calls; failure is what takes the lane down.
func (l *lane) complete(b *batch, err, failure error) (more bool) {
	if b.completed.Swap(true) {
		return false
	}
	if failure != nil {
		l.fail(b.key, failure)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	b.finish(err)
	if l.crowded = len(b.calls) > 1; len(l.queue) == 0 && !l.crowded {
		l.inFlight--
		return false
	}
	return true // callers of a shared batch tend to come straight back
}
