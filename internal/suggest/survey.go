package suggest

import (
	"context"
	"maps"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/accesslog"
	"github.com/weir/weir/internal/clientip"
	"github.com/weir/weir/internal/door"
	"github.com/weir/weir/internal/replay"
	"github.com/weir/weir/internal/tally"
)

const (
	topSize        = 50_000 // paths or peers counted at once
	busiestPaths   = 100
	busiestPeers   = 20
	longestPath    = 200
	maxFastClients = 20_000 // remembered for a path
)

// survey is what the logs show.
type survey struct {
	trusted  []netip.Prefix
	requests int64
	clients  *tally.Sample[int64] // each one's most requests in a minute
	paths    []*pathUse           // the busiest first
	peers    []*peer              // likewise, without trusted proxies
	byAddr   map[netip.Addr]*peer
	agents   *tally.Top
}

// pathUse is how fast clients go on one path.
type pathUse struct {
	path           string
	requests, peak int64
	// byRung counts requests by the lowest limit that would have allowed them.
	byRung []int64
	// fast holds the peaks of the clients that pass the lowest limit.
	fast map[string]*int64
	// unknown is the peak up to which clients have been dropped from fast.
	unknown int64
}

func findBusiest(ctx context.Context, logs *accesslog.Logs, trusted []netip.Prefix) (*survey, error) {
	paths, peers := tally.NewTop(topSize), tally.NewTop(topSize)
	var u url.URL
	var addr []byte
	stats, err := logs.Read(ctx, nil, func(e *accesslog.Entry) error {
		// A rule cannot name a path that holds its wildcard.
		if replay.SetURL(&u, e.Target); strings.HasPrefix(u.Path, "/") && len(u.Path) <= longestPath && !strings.Contains(u.Path, "*") {
			paths.Add(door.CleanPath(u.Path), e.Time)
		}
		addr, _ = clientip.Parse(e.Peer).AppendText(addr[:0]) // without the port
		peers.Add(string(addr), e.Time)
		return nil
	})
	if err != nil {
		return nil, err
	}
	s := &survey{
		trusted: trusted, requests: stats.Requests, clients: tally.NewSample[int64](replay.MaxKeys),
		byAddr: map[netip.Addr]*peer{}, agents: tally.NewTop(topSize),
	}
	for _, c := range paths.Most(busiestPaths) {
		if c.N > minFlood {
			s.paths = append(s.paths, &pathUse{path: c.Key, byRung: make([]int64, len(ladder)), fast: map[string]*int64{}})
		}
	}
	resolver := clientip.Resolver{Trusted: trusted}
	for _, c := range peers.Most(busiestPeers) {
		if addr := clientip.Parse(c.Key); addr.IsValid() && !resolver.Trusts(addr) && s.byAddr[addr] == nil {
			s.byAddr[addr] = newPeer(addr)
			s.peers = append(s.peers, s.byAddr[addr])
		}
	}
	return s, nil
}

// measure replays rules like those that will be suggested, but too high to be
// met. What one has used is then the client's requests in the last minute.
func (s *survey) measure(ctx context.Context, logs *accesslog.Logs) error {
	meters, paths := draft{trusted: s.trusted, rules: []rule{{name: "all", limit: weir.MaxCount}}}, map[string]*pathUse{}
	for i, p := range s.paths {
		name := strconv.Itoa(i)
		meters.rules, paths[name] = append(meters.rules, rule{name: name, path: p.path, limit: weir.MaxCount}), p
	}
	player, err := replay.NewPlayer(meters.load, time.Hour)
	if err != nil {
		return err
	}
	player.Decided = func(e *accesslog.Entry, client string, checks []weir.Check) {
		for i := range checks {
			used := checks[i].Decision.Limit - checks[i].Decision.Remaining
			if p := paths[checks[i].Limiter.Name()]; p != nil {
				p.add(client, used)
			} else {
				peak := s.clients.At(client)
				*peak = max(*peak, used)
			}
		}
		s.observe(e)
	}
	_, err = logs.Read(ctx, append(player.Headers(), "User-Agent"), player.Play)
	return err
}

// add counts a request that was the client's nth within a minute.
func (p *pathUse) add(client string, n int64) {
	p.requests++
	p.peak = max(p.peak, n)
	if n <= ladder[0] {
		return
	}
	p.byRung[rung(n)]++
	if p.fast[client] == nil && len(p.fast) == maxFastClients {
		p.forgetSlowest()
	}
	if peak := p.fast[client]; peak != nil {
		*peak = max(*peak, n)
	} else if n > p.unknown {
		p.fast[strings.Clone(client)] = new(n)
	}
}

// forgetSlowest makes room. A limit that so many clients pass is of no use anyway.
func (p *pathUse) forgetSlowest() {
	for len(p.fast) > maxFastClients/2 {
		p.unknown = ladder[rung(p.unknown+1)]
		maps.DeleteFunc(p.fast, func(_ string, peak *int64) bool { return *peak <= p.unknown })
	}
}

// flood returns the lowest limit that only a few clients pass, and those, if
// they hammer the path. Otherwise the limit is 0.
func (p *pathUse) flood(few int) (limit int64, culprits []string) {
	var beyond int64
	for _, n := range p.byRung {
		beyond += n
	}
	for i, limit := range ladder {
		if beyond -= p.byRung[i]; beyond < max(minFlood, p.requests/floodShare) {
			break
		}
		culprits = culprits[:0]
		for client, peak := range p.fast {
			if *peak > limit {
				culprits = append(culprits, client)
			}
		}
		if len(culprits) <= few && limit >= p.unknown {
			return limit, culprits
		}
	}
	return 0, nil
}
