package suggest

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/weir/weir/internal/accesslog"
	"github.com/weir/weir/internal/chart"
	"github.com/weir/weir/internal/clientip"
	"github.com/weir/weir/internal/tally"
)

// peer is one of the busiest addresses.
type peer struct {
	addr                netip.Addr
	requests, forwarded int64
	agents              *tally.Top
}

const (
	// manyAgents is more programs than one client runs.
	manyAgents = 10
	// severalAddresses is more than one caller has, short of a CDN's.
	severalAddresses = 4
	// A sign counts if the addresses that show it send one in this many requests.
	signShare = 5
)

func newPeer(addr netip.Addr) *peer { return &peer{addr: addr, agents: tally.NewTop(4 * manyAgents)} }

// observe takes an entry whose headers are X-Forwarded-For and User-Agent.
func (s *survey) observe(e *accesslog.Entry) {
	hops, agent := e.Headers[0], e.Headers[1]
	s.agents.Add(agent, e.Time)
	if p := s.byAddr[clientip.Parse(e.Peer)]; p != nil {
		p.requests++
		p.agents.Add(agent, e.Time)
		if hops != "" {
			p.forwarded++
		}
	}
}

// agent returns the peer's usual user agent.
func (p *peer) agent() tally.Count { return *p.agents.Most(1)[0] }

// sign is a reason to take addresses for proxies.
type sign struct {
	shown func(*peer) bool
	text  string
}

func (s *survey) signs() []sign {
	return []sign{
		{func(p *peer) bool { return p.forwarded > p.requests/2 }, "name other clients in X-Forwarded-For"},
		{func(p *peer) bool { return p.addr.IsPrivate() || p.addr.IsLoopback() }, "are private or loopback"},
		{func(p *peer) bool { return p.agents.Len() >= manyAgents }, "each have many different user agents"},
		{s.sharesCaller, "share a user agent that is hardly seen elsewhere, as when one caller comes through many edge servers"},
	}
}

func (s *survey) sharesCaller(p *peer) bool {
	agent := p.agent().Key
	var addresses, requests int64
	for _, other := range s.peers {
		if usual := other.agent(); usual.Key == agent {
			addresses, requests = addresses+1, requests+usual.N
		}
	}
	return agent != "" && addresses >= severalAddresses && requests >= s.agents.Of(agent)*3/4
}

// proxyWarning says if the busiest addresses do not look like clients. It only
// asks: a client can fake most signs, and trusting it would lift its limit.
func (s *survey) proxyWarning() []string {
	s.peers = slices.DeleteFunc(s.peers, func(p *peer) bool { return p.requests == 0 }) // the log was rotated meanwhile
	for i, sign := range s.signs() {
		var addresses []string
		var requests int64
		for _, p := range s.peers {
			if sign.shown(p) {
				addresses, requests = append(addresses, p.addr.String()), requests+p.requests
			}
		}
		if requests == 0 || requests < s.requests/signShare {
			continue
		}
		fix := "Add X-Forwarded-For to the end of the log's format, and run weir suggest again with --trusted-proxies set to the proxy's networks."
		if i == 0 {
			fix = fmt.Sprintf("If they are yours, run weir suggest again with --trusted-proxies %s or their whole network.", strings.Join(addresses[:min(len(addresses), 3)], ","))
		}
		if len(addresses) > 3 {
			addresses = append(addresses[:3], fmt.Sprintf("and %d more", len(addresses)-3))
		}
		return []string{fmt.Sprintf("The busiest addresses look like a proxy or CDN, not like clients: %s of all requests come from addresses that %s (%s). "+
			"A limit by address would then hit everyone behind them. %s In a policy the setting is trusted_proxies.",
			chart.Percent(requests, s.requests), sign.text, strings.Join(addresses, ", "), fix)}
	}
	return nil
}
