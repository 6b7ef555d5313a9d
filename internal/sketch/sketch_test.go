package sketch

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

func TestFewKeysAreCountedExactly(t *testing.T) {
	var older, newer Sketch
	older.Add("a", 1)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 1000 {
				newer.Add("a", 2)
				newer.Add("b", 3)
			}
		})
	}
	wg.Wait()
	newer.Add("c", 4)
	want := []Item{{Key: "a", Count: 8001, Note: 2}, {Key: "b", Count: 8000, Note: 3}}
	if got := Top(2, nil, &older, &newer); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// The heavy keys come late, and each is then only one in a hundred.
func TestHeavyKeysStandOutOfAFlood(t *testing.T) {
	var s Sketch
	for i := range 400_000 {
		if i >= 100_000 && i%20 == 0 {
			s.Add("heavy"+strconv.Itoa(i/20%5), 0)
		} else {
			s.Add(strconv.Itoa(i), 0)
		}
	}
	for _, item := range Top(5, &s) {
		if !strings.HasPrefix(item.Key, "heavy") || item.Count > 3000 || item.Count < 500 {
			t.Errorf("got %v, want a heavy key with up to 3000", item)
		}
	}
	if n := len(Top(1000, &s)); n != sets*ways {
		t.Errorf("%d keys are held", n)
	}
}

func TestLongKeysAreCutButKeptApart(t *testing.T) {
	var s Sketch
	long := strings.Repeat("x", MaxKey)
	s.Add(long+"a", 0)
	s.Add(long+"b", 0)
	cut := Item{Key: long, Cut: true, Count: 1}
	if got := Top(5, &s); !slices.Equal(got, []Item{cut, cut}) {
		t.Errorf("got %v", got)
	}
}
