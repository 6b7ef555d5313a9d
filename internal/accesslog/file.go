package accesslog

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	blockSize = 64 << 10
	maxLine   = 1 << 20
	// patience is how many lines a file may start with that are all unreadable.
	patience = 1000
)

// file reads one log a block at a time. A block becomes one string, and its
// entries point into that, so a line costs no allocation.
type file struct {
	name   string
	r      io.Reader
	parser *parser
	stats  *Stats

	buf      []byte // the start of a line whose end has yet to be read
	skipping bool   // within a line that is too long
	ended    bool
	line     int64
	good     bool    // a request has been read
	bad      int     // unreadable lines
	firstBad Problem // the first of them
	// logged is all that the file has been seen to record. Traefik, for one,
	// leaves out a header that it does log when the client did not send it.
	logged Fields
}

// decode undoes gzip, and the encoding that a byte order mark announces.
func decode(raw io.Reader) (io.Reader, error) {
	r := bufio.NewReader(raw)
	if magic, _ := r.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(r)
		if err != nil {
			return nil, err
		}
		r = bufio.NewReader(unzipped)
	}
	first, err := r.Peek(1)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case err == nil && first[0] >= 0xef: // other files are spared the copying
		return transform.NewReader(r, unicode.BOMOverride(transform.Nop)), nil
	}
	return r, nil
}

// next returns the requests of the next block that has any, in time order, or
// none at the end of the file.
func (f *file) next() (batch []timed, err error) {
	for len(batch) == 0 && !f.ended {
		block, err := f.readBlock()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.name, err)
		}
		batch = f.parseBlock(block)
		if !f.good && f.bad > 0 && (f.ended || f.bad >= patience) {
			return nil, fmt.Errorf("%s is not an access log that Weir can read: line %d: %s", f.name, f.firstBad.Line, f.firstBad.Reason)
		}
	}
	slices.SortStableFunc(batch, func(a, b timed) int { return cmp.Compare(a.time, b.time) })
	return batch, nil
}

// readBlock returns whole lines, or nothing while it is within a long one.
func (f *file) readBlock() (string, error) {
	if len(f.buf) == cap(f.buf) {
		f.buf = slices.Grow(f.buf, blockSize)
	}
	for len(f.buf) < cap(f.buf) && !f.ended {
		// Not io.ReadFull, whose error at the end is also that of a gzip file cut short.
		n, err := f.r.Read(f.buf[len(f.buf):cap(f.buf)])
		f.buf = f.buf[:len(f.buf)+n]
		if f.ended = errors.Is(err, io.EOF); err != nil && !f.ended {
			return "", err
		}
	}
	// Truncating a log under its writer leaves zeros for all that was cut.
	if kept := bytes.TrimLeft(f.buf, "\x00"); len(kept) < len(f.buf) {
		f.buf = f.buf[:copy(f.buf, kept)]
	}
	start, end := 0, bytes.LastIndexByte(f.buf, '\n')+1
	if f.ended {
		end = len(f.buf)
	}
	if f.skipping {
		start = bytes.IndexByte(f.buf, '\n') + 1
		if f.skipping = start == 0; f.skipping {
			start, end = len(f.buf), len(f.buf)
		}
	} else if end == 0 && len(f.buf) > maxLine {
		f.line++
		f.skip(errTooLong)
		f.skipping, start, end = true, len(f.buf), len(f.buf)
	}
	block := string(f.buf[start:end])
	f.buf = f.buf[:copy(f.buf, f.buf[end:])]
	return block, nil
}

// shortestLine bounds the room made for a block that is mostly empty lines.
const shortestLine = 32

func (f *file) parseBlock(block string) []timed {
	n, width := min(strings.Count(block, "\n"), len(block)/shortestLine)+1, len(f.parser.headers)
	entries, headers, batch := make([]Entry, n), make([]string, n*width), make([]timed, 0, n)
	for line := range strings.Lines(block) {
		f.line++
		// Joining files leaves their byte order marks within.
		if line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")); line == "" {
			continue
		}
		if len(entries) == 0 {
			entries, headers = make([]Entry, n), make([]string, n*width)
		}
		e := &entries[0]
		e.Headers = headers[:width:width]
		if err := f.parser.parse(line, e); err != nil {
			clear(e.Headers)
			*e = Entry{}
			f.skip(err)
			continue
		}
		f.good, f.logged = true, f.logged|e.Logged
		entries, headers, batch = entries[1:], headers[width:], append(batch, timed{e.Time, e})
	}
	for _, t := range batch {
		t.entry.Logged = f.logged
	}
	return batch
}

func (f *file) skip(reason error) {
	problem := Problem{f.name, f.line, reason.Error()}
	if f.bad++; f.bad == 1 {
		f.firstBad = problem
	}
	if f.stats.Unreadable++; len(f.stats.Problems) < maxProblems {
		f.stats.Problems = append(f.stats.Problems, problem)
	}
}
