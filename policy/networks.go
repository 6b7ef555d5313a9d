package policy

import (
	"net/netip"
	"slices"
)

// networks maps addresses to values by the narrowest network that holds them,
// at a cost that follows the number of different sizes, not of networks.
type networks[T any] struct {
	values map[netip.Prefix]T
	sizes  []int // ascending
}

func (n *networks[T]) add(p netip.Prefix, value T) {
	if n.values == nil {
		n.values = map[netip.Prefix]T{}
	}
	n.values[p] = value
	if i, found := slices.BinarySearch(n.sizes, p.Bits()); !found {
		n.sizes = slices.Insert(n.sizes, i, p.Bits())
	}
}

// find returns the zero T for an address in no network.
func (n *networks[T]) find(addr netip.Addr) (none T) {
	for _, bits := range slices.Backward(n.sizes) {
		if p, err := addr.Prefix(bits); err == nil {
			if value, ok := n.values[p]; ok {
				return value
			}
		}
	}
	return none
}
