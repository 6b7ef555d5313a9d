package policy

import (
	"context"
	"errors"
	"slices"

	"github.com/weir/weir/internal/yamlfile"
)

// Watch reloads the file whenever it changes, however it was replaced, and
// returns when ctx ends. Run it once, in a goroutine. For a policy that has no
// file it returns at once.
func (p *Policy) Watch(ctx context.Context) {
	if p.watcher != nil {
		p.watcher.Run(ctx, func() { _ = p.Reload() }) // Reload logs its error
	}
}

// Reload reads the file again and logs the outcome. After an error the old
// rules stay in force. What keys have used stays used, unless their rule's
// name, key, algorithm or period changed.
func (p *Policy) Reload() error {
	if p.watcher == nil {
		return errors.New("policy: there is no file to reload")
	}
	p.loading.Lock()
	defer p.loading.Unlock()
	old := p.current.Load()
	err := p.load(yamlfile.Read(p.path))
	if err != nil {
		p.logger.Error("policy not reloaded; the old rules stay in force", "file", p.path, "error", err)
	} else {
		p.logChanges(old, p.current.Load())
	}
	for _, report := range p.onReload {
		report(err)
	}
	return err
}

func (p *Policy) logChanges(old, now *ruleSet) {
	var added, removed []string
	for _, r := range now.rules {
		if was := old.byName[r.name]; was == nil {
			added = append(added, r.name)
		} else if reason := r.afresh(was); reason != "" {
			p.logger.Warn("rule starts afresh", "rule", r.name, "reason", reason)
		}
	}
	for _, r := range old.rules {
		if now.byName[r.name] == nil {
			removed = append(removed, r.name)
		}
	}
	p.logger.Info("policy reloaded", "file", p.path, "rules", len(now.rules), "added", added, "removed", removed)
}

// afresh says why some of the use counted under was does not carry over to r.
func (r *Rule) afresh(was *Rule) string {
	sameSource := func(a, b source) bool { return a.kind == b.kind && a.name == b.name }
	switch {
	case !slices.EqualFunc(r.key, was.key, sameSource) || r.secret != was.secret:
		return "its key changed"
	case r.base.series() != was.base.series():
		return "its algorithm or period changed"
	case moved(r, was, r.plans, was.plans):
		return "the period changed for a plan"
	case moved(r, was, r.overrides.keys, was.overrides.keys),
		moved(r, was, r.overrides.hashes, was.overrides.hashes),
		moved(r, was, r.overrides.nets.values, was.overrides.nets.values):
		return "the period changed for an overridden key"
	case r.set.clients.IPv6Bits != was.set.clients.IPv6Bits && r.key[0].kind != kindGlobal:
		return "ipv6_prefix changed for its IPv6 clients"
	default:
		return ""
	}
}

// moved reports whether any plan or override is now counted in another series.
func moved[K comparable](r, was *Rule, now, old map[K]*tier) bool {
	for _, keys := range []map[K]*tier{now, old} {
		for k := range keys {
			a, b := now[k].or(r.base), old[k].or(was.base)
			if !a.limit.Unlimited && !b.limit.Unlimited && a.series() != b.series() {
				return true
			}
		}
	}
	return false
}
