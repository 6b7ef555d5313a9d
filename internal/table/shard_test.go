package table

import (
	"math/rand/v2"
	"testing"

	"github.com/weir/weir/internal/algo"
)

// The ids are drawn from few values, so that they collide in the index, wrap
// around its end and share their tags.
func TestShardBehavesAsAMap(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		table := New(DefaultMaxBytes)
		class := table.Class(&algo.Spec{Count: 1, Capacity: 1, Per: 1})
		s, want := table.makeShard(0), map[id]algo.Record{}
		homes := 1 + r.Uint64N(40)
		for range 1000 {
			k := id{lo: ^(r.Uint64N(homes) << 58) - r.Uint64N(2), hi: r.Uint64N(2) << (idHiBits - 1)}
			pos := s.find(k)
			var got algo.Record
			if pos != absent {
				s.load(pos, &got)
			}
			if got != want[k] || len(s.slots) != len(want) {
				t.Fatalf("seed %d: got %+v, want %+v", seed, got, want[k])
			}
			if pos != absent && r.IntN(2) == 0 {
				s.remove(pos)
				s.resize(len(s.slots) + r.IntN(3))
				delete(want, k)
				continue
			}
			if pos == absent {
				pos = s.insert(k)
			}
			got = algo.Record{
				State: algo.State{At: int64(r.Uint64()), Used: r.Int64N(algo.MaxUse + 1), Part: r.Int64N(1 << partBits)},
				Spec:  class.spec, Lock: r.Int64N(2),
			}
			s.save(pos, k, class.index, &got)
			want[k] = got
		}
		for len(s.slots) > 0 {
			s.remove(0)
		}
		if s.resize(0); table.Stats() != (Stats{}) {
			t.Fatalf("seed %d: %+v when empty", seed, table.Stats())
		}
	}
}
