package weir

import (
	"fmt"
	"strings"

	"github.com/weir/weir/internal/algo"
)

// Algorithm is a way of counting use. Windows are aligned to the Unix epoch.
type Algorithm uint8

const (
	// TokenBucket admits a cost that the bucket holds. It starts full, holds
	// Burst, and gains Count in each Per, continuously.
	TokenBucket = Algorithm(algo.TokenBucket)
	// SlidingLog admits at most Count in any stretch of Per. It remembers each
	// admission for that long.
	SlidingLog = Algorithm(algo.SlidingLog)
	// SlidingWindow estimates the last Per as this window's use plus the share
	// of the previous window's that still lies inside it.
	SlidingWindow = Algorithm(algo.SlidingWindow)
	// FixedWindow admits Count in each window.
	FixedWindow = Algorithm(algo.FixedWindow)
	// Concurrency admits Count at once. Take a lease with [Limiter.Reserve].
	Concurrency = Algorithm(algo.Concurrency)
)

// A letter is part of Redis keys, and must not change.
var algorithms = [...]struct{ name, letter string }{
	TokenBucket:   {"token_bucket", "b"},
	SlidingLog:    {"sliding_log", "l"},
	SlidingWindow: {"sliding_window", "s"},
	FixedWindow:   {"fixed_window", "f"},
	Concurrency:   {"concurrency", "c"},
}

// String returns the name used in policy files, such as "token_bucket".
func (a Algorithm) String() string {
	if int(a) >= len(algorithms) {
		return fmt.Sprintf("Algorithm(%d)", uint8(a))
	}
	return algorithms[a].name
}

// ParseAlgorithm reads an algorithm's name in any letter case, with its words
// joined by an underscore, a hyphen, a space or nothing.
func ParseAlgorithm(s string) (Algorithm, error) {
	squash := strings.NewReplacer("_", "", "-", "", " ", "").Replace
	var names []string
	for a, known := range algorithms {
		if strings.EqualFold(squash(s), squash(known.name)) {
			return Algorithm(a), nil
		}
		names = append(names, known.name)
	}
	return 0, fmt.Errorf("unknown algorithm %q: use one of %s", s, strings.Join(names, ", "))
}
