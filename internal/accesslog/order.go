package accesslog

import (
	"fmt"
	"sort"
)

// Window is how many lines out of place a line may be and still be put in order.
const Window = 100_000

// timed keeps sorting from touching the entries.
type timed struct {
	time  int64
	entry *Entry
}

// sorter puts nearly ordered requests in order by holding the latest back.
type sorter struct {
	held  []timed
	floor int64 // the time of the last one let go
}

// add merges in a sorted batch, and returns how many of it came too late.
// Requests of equal time keep the order in which they were added.
func (s *sorter) add(batch []timed) (late int) {
	late = sort.Search(len(batch), func(i int) bool { return batch[i].time >= s.floor })
	batch = batch[late:]
	i := len(s.held) - 1
	s.held = append(s.held, batch...)
	for j := len(batch) - 1; j >= 0; {
		if i >= 0 && s.held[i].time > batch[j].time {
			s.held[i+j+1] = s.held[i]
			i--
		} else {
			s.held[i+j+1] = batch[j]
			j--
		}
	}
	return late
}

// release lets go of all but the latest keep.
func (s *sorter) release(keep int) []timed {
	n := len(s.held) - keep
	if n <= 0 {
		return nil
	}
	out := s.held[:n:n]
	s.held, s.floor = s.held[n:], out[n-1].time
	return out
}

// cursor is a file's place in a merge.
type cursor struct {
	*file
	waiting []timed // its next batch
	// The size and end of its last batch, which may lie ahead of other files.
	given int
	until int64
}

// merge gives emit the requests of all files in time order. It always takes
// the batch that starts first, so files that follow one another are read in
// turn and files that overlap side by side. It stops if emit returns false.
func merge(files []*file, stats *Stats, emit func([]timed) bool) (err error) {
	cursors := make([]cursor, len(files))
	for i, f := range files {
		cursors[i].file = f
		if cursors[i].waiting, err = f.next(); err != nil {
			return err
		}
	}
	var s sorter
	for c := earliest(cursors); c != nil; c = earliest(cursors) {
		late := s.add(c.waiting)
		stats.Requests += int64(len(c.waiting) - late)
		if stats.Late += int64(late); stats.Late > stats.Requests/10 {
			return fmt.Errorf("%s is far out of time order by line %d: give rotated files as separate arguments instead of joining them, or sort the lines", c.name, c.line)
		}
		now, keep := c.waiting[0].time, Window
		c.given, c.until = len(c.waiting), c.waiting[len(c.waiting)-1].time
		for i := range cursors {
			if cursors[i].until >= now {
				keep += cursors[i].given
			}
		}
		// A few batches at a time, so that goroutines switch less often.
		if len(s.held) > keep+2048 && !emit(s.release(keep)) {
			return nil
		}
		if c.waiting, err = c.next(); err != nil {
			return err
		}
	}
	emit(s.release(0))
	return nil
}

func earliest(cursors []cursor) (first *cursor) {
	for i := range cursors {
		if c := &cursors[i]; len(c.waiting) > 0 && (first == nil || c.waiting[0].time < first.waiting[0].time) {
			first = c
		}
	}
	return first
}
