package accesslog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
)

// Logs is a set of log files.
type Logs struct {
	// Paths may be in any order. "-" is Stdin.
	Paths []string
	Stdin io.Reader
	// Progress, if set, is called at the start of each reading with the files'
	// size, or -1 if that is unknown. All that is read is written to the result,
	// which is closed at the end.
	Progress func(size int64) io.WriteCloser

	copies map[string]*os.File // of the paths that can be read only once
}

// Read calls visit with each request in time order, while another goroutine
// reads ahead. headers names, in canonical form, the headers to pick out.
//
// A file that has lines but no request is an error, as is no request at all.
func (l *Logs) Read(ctx context.Context, headers []string, visit func(*Entry) error) (Stats, error) {
	if len(headers) > MaxHeaders {
		return Stats{}, fmt.Errorf("the rules read %d different headers; a log can be read for %d at most", len(headers), MaxHeaders)
	}
	inputs, err := l.open()
	defer closeAll(inputs)
	if err != nil {
		return Stats{}, err
	}
	progress := io.Discard
	if l.Progress != nil {
		bar := l.Progress(totalSize(inputs))
		defer bar.Close()
		progress = bar
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var (
		stats   Stats
		readErr error
		batches = make(chan []timed, 8)
	)
	go func() {
		defer close(batches)
		readErr = readAll(inputs, headers, progress, &stats, func(batch []timed) bool {
			select {
			case batches <- batch:
				return true
			case <-ctx.Done():
				return false
			}
		})
	}()
	for {
		select {
		case <-ctx.Done(): // without waiting for the reader, which a silent pipe may hold up
			return Stats{}, ctx.Err()
		case batch, more := <-batches:
			if !more {
				return stats, cmp.Or(readErr, ctx.Err())
			}
			for _, t := range batch {
				if err := visit(t.entry); err != nil {
					return Stats{}, err
				}
			}
			clear(batch) // the sorter's array outlives the batch
		}
	}
}

func readAll(inputs []input, headers []string, progress io.Writer, stats *Stats, emit func([]timed) bool) error {
	var files []*file
	for _, in := range inputs {
		r, err := decode(io.TeeReader(in, progress))
		if err != nil {
			return fmt.Errorf("%s: %w", in.name, err)
		}
		files = append(files, &file{name: in.name, r: r, parser: newParser(headers), stats: stats})
	}
	if err := merge(files, stats, emit); err != nil || stats.Requests > 0 {
		return err
	}
	if len(inputs) == 1 {
		return fmt.Errorf("%s is empty", inputs[0].name)
	}
	return errors.New("all the logs are empty")
}
