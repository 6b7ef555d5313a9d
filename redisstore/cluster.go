package redisstore

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/clock"
)

const (
	layoutLife = 10 * time.Second
	movePause  = 5 * time.Millisecond
)

// cluster gives each primary a lane, so that one that is slow or down holds
// up only its own slots. Routing is go-redis's job: a stale layout here costs
// some isolation and nothing else.
type cluster struct {
	store  *Store
	client *redis.ClusterClient // nil if the layout cannot be asked for

	layout     atomic.Pointer[[slotCount]*lane]
	asked      atomic.Int64 // by clock.Elapsed
	refreshing atomic.Bool
	byAddr     map[string]*lane // under refreshing
}

func (c *cluster) lane(slot int) *lane {
	if c.client == nil {
		return c.store.lane
	}
	if asked := time.Duration(c.asked.Load()); asked == 0 || clock.Elapsed()-asked > layoutLife {
		c.refresh()
	}
	if layout := c.layout.Load(); layout != nil && layout[slot] != nil {
		return layout[slot]
	}
	return c.store.lane
}

// refresh reloads the layout, ours and go-redis's, in the background.
func (c *cluster) refresh() {
	if c.client == nil || c.refreshing.Swap(true) {
		return
	}
	c.asked.Store(int64(clock.Elapsed()))
	go func() {
		defer c.refreshing.Store(false)
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if c.store.lanesDown.Load() > 0 {
			c.client.ReloadState(ctx)
		}
		ranges, err := c.client.ClusterSlots(ctx).Result() //nolint:staticcheck // Redis 6.2 has no CLUSTER SHARDS
		if err != nil {
			return
		}
		layout, byAddr := new([slotCount]*lane), map[string]*lane{}
		for _, r := range ranges {
			if len(r.Nodes) == 0 {
				continue
			}
			addr := r.Nodes[0].Addr
			if byAddr[addr] == nil {
				if byAddr[addr] = c.byAddr[addr]; byAddr[addr] == nil {
					byAddr[addr] = &lane{store: c.store}
				}
			}
			for slot := max(r.Start, 0); slot <= min(r.End, slotCount-1); slot++ {
				layout[slot] = byAddr[addr]
			}
		}
		c.byAddr = byAddr
		c.layout.Store(layout)
	}()
}

// moving reports whether a script did not run because its slot is on the way
// to another node. That is no outage, and it is safe to send again.
func moving(err error) bool {
	return redis.IsTryAgainError(err) || strings.HasPrefix(err.Error(), "ASK ") || strings.Contains(err.Error(), "non local key")
}
