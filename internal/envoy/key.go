package envoy

import (
	"net/netip"
	"regexp"
	"strings"

	"github.com/weir/weir"
)

// counterKey returns the key of the counter for a descriptor's keys and values,
// given in turn. Any value may be a secret, so only a client's address stays
// readable. The files have no say in it: editing them must not move a counter.
func counterKey(parts []string) string {
	for i := 0; i < len(parts); i += 2 {
		switch value := parts[i+1]; {
		case !isAddress(parts[i], value):
		case len(parts) == 2:
			return value
		default:
			return value + "|" + weir.SecretKey(parts...)
		}
	}
	return weir.SecretKey(parts...)
}

// isAddress knows the entries that Envoy's two address actions make.
func isAddress(key, value string) bool {
	switch key {
	case "remote_address":
		addr, err := netip.ParseAddr(value)
		return err == nil && addr.Zone() == ""
	case "masked_remote_address":
		_, err := netip.ParsePrefix(value)
		return err == nil
	default:
		return false
	}
}

var maskedKey = regexp.MustCompile(`^([0-9A-Fa-f.:/]+\|)?id:[0-9a-f]{32}$`)

// keyedBy tells an operator what to type for one of the rule's counters.
func (r *rule) keyedBy() string {
	if r.path == nil {
		return "key=value|key=value"
	}
	if open := r.openKeys(); open != nil {
		return strings.Join(open, "|")
	}
	return "global"
}

func (r *rule) openKeys() (keys []string) {
	for _, s := range r.path {
		if s.open() {
			keys = append(keys, s.key)
		}
	}
	return keys
}

// keys returns the counter's key for what an operator typed: a key as events
// show it, or the values that the file leaves open. It returns nil for
// anything else.
func (r *rule) keys(typed string) []string {
	if maskedKey.MatchString(typed) {
		return []string{typed}
	}
	var parts []string
	if r.path == nil { // the limit came in a request, so all of the entries are open
		if isAddress("remote_address", typed) || isAddress("masked_remote_address", typed) {
			return []string{typed}
		}
		for pair := range strings.SplitSeq(typed, "|") {
			key, value, ok := strings.Cut(pair, "=")
			if !ok {
				return nil
			}
			parts = append(parts, key, value)
		}
	}
	values := strings.SplitN(typed, "|", len(r.openKeys()))
	for _, s := range r.path {
		if s.open() {
			if len(values) == 0 {
				return nil
			}
			s.value, values = values[0], values[1:]
		}
		parts = append(parts, s.key, s.value)
	}
	return []string{counterKey(parts)}
}
