package redisstore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/algo"
	"github.com/weir/weir/internal/clock"
	"github.com/weir/weir/internal/txn"
)

const (
	probeEvery = 200 * time.Millisecond
	// checkTimeout is longer than a decision's: it includes the first connection.
	checkTimeout = 3 * time.Second
)

// fail takes the lane down, if it is not, and hands its queue to the fallback.
// key is a client key that the lane serves.
func (l *lane) fail(key string, cause error) {
	s := l.store
	s.errors.Add(1)
	l.mu.Lock()
	wasDown := l.down.Swap(true)
	for _, b := range l.queue {
		b.finish(weir.ErrUnavailable)
	}
	l.queue = nil
	l.mu.Unlock()
	if wasDown {
		return
	}
	if s.lanesDown.Add(1) == 1 && !s.closed.Load() {
		s.log().Warn("the store is down", "store", s.label, "fallback", s.fallback.String(), "error", cause.Error())
	}
	time.AfterFunc(probeEvery, func() { l.watch(key) })
}

// watch brings the lane back up if its server answers, and else looks again
// later. It ends with the client.
func (l *lane) watch(key string) {
	s := l.store
	if s.closed.Load() {
		return
	}
	if s.cluster != nil {
		s.cluster.refresh()
	}
	// A first connection may take longer than a decision is allowed to.
	err := l.probe(context.Background(), key, max(s.timeout, time.Second))
	if err == nil {
		err = l.probe(context.Background(), key, s.timeout)
	}
	switch {
	case errors.Is(err, redis.ErrClosed):
	case err != nil:
		time.AfterFunc(probeEvery, func() { l.watch(key) })
	default:
		l.down.Store(false)
		if s.lanesDown.Add(-1) == 0 {
			s.log().Info("the store is back", "store", s.label)
		}
		l.releases.send(s)
	}
}

// No limiter has an empty name, so this one shares nobody's state.
var probeSpec = &algo.Spec{Kind: algo.TokenBucket, Count: 1e6, Capacity: 1e6, Per: 1e6, Series: "probe"}

// probe makes a real decision, since a server that is full or has become a
// replica answers PING all the same.
func (l *lane) probe(ctx context.Context, key string, timeout time.Duration) error {
	s, c := l.store, &call{}
	_, c.slot = s.route(key)
	entries := []txn.Entry{{Spec: probeSpec, Prepared: s.Prepare(probeSpec), Key: key, Cost: 1, Now: clock.Now()}}
	if err := c.pack(txn.Take, entries, 0, nil); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	done := make(chan struct{})
	go func() {
		defer close(done)
		run(ctx, s.client, []*call{c})
	}()
	if err := wait(ctx, done, nil); err != nil {
		return err
	}
	if c.err == nil {
		l.offset.Store(c.clock - clock.Now())
	}
	return c.err
}

// ErrRejected is returned by Check for a fault that waiting will not mend.
var ErrRejected = errors.New("redis refuses this configuration")

// Check makes one decision in Redis, to find faults at start. The error is
// ErrRejected for wrong credentials, missing permissions, an untrusted
// certificate or an unsuitable server. After any other the store counts as
// down, and comes back by itself.
func (s *Store) Check(ctx context.Context) error {
	const key = "check"
	l, _ := s.route(key)
	err := l.probe(ctx, key, max(s.timeout, checkTimeout))
	if reason := s.misconfigured(ctx, err); reason != "" {
		return fmt.Errorf("%w: %s: %s", ErrRejected, s.label, reason)
	}
	if err != nil {
		l.fail(key, err)
		return fmt.Errorf("%w: %s: %w", weir.ErrUnavailable, s.label, err)
	}
	return nil
}
