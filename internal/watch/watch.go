// Package watch notices when a file, or the files in a directory, change.
//
// It compares contents a few times a second instead of asking the kernel for
// events. That sees every way to replace a file alike: a write in place, a
// rename, a swapped symlink anywhere on the path (as in a Kubernetes
// ConfigMap), and a write on the far side of a bind mount or network share.
package watch

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	interval = 250 * time.Millisecond
	// These are more than any configuration that would load.
	maxRead  = 32 << 20
	maxFiles = 10_000
)

// Watcher watches one path.
type Watcher struct {
	path string
	seed maphash.Seed
	seen uint64
}

// New notes what path holds now. Call it before the first load, so that no
// change can fall between the two. The path need not exist.
func New(path string) *Watcher {
	w := &Watcher{path: path, seed: maphash.MakeSeed()}
	w.seen = w.look()
	return w
}

// Run calls changed after each change, removal included, until ctx ends. It
// waits for two looks to agree, so as not to report a file half written. Only
// one Run may be active at a time.
func (w *Watcher) Run(ctx context.Context, changed func()) {
	for last := w.seen; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		now := w.look()
		if now == last && now != w.seen {
			w.seen = now
			changed()
		}
		last = now
	}
}

// look sums up the names and contents of the files. An error is content too:
// the load that follows will report it.
func (w *Watcher) look() uint64 {
	var h maphash.Hash
	h.SetSeed(w.seed)
	files, err := Files(w.path)
	maphash.WriteComparable(&h, err == nil)
	for _, name := range files {
		h.WriteString(name)
		maphash.WriteComparable(&h, copyFile(&h, name))
	}
	return h.Sum64()
}

// copyFile returns how much it copied, or -1 if it could not.
func copyFile(to io.Writer, name string) int64 {
	f, err := os.Open(name)
	if err != nil {
		return -1
	}
	defer f.Close()
	n, _ := io.Copy(to, io.LimitReader(f, maxRead))
	return n
}

// Files lists what a Watcher of path looks at: the file itself, or the regular
// files under the directory, by name. Symlinks are followed. Names that begin
// with a dot are left out, so a ConfigMap's files appear once.
func Files(path string) ([]string, error) {
	var l listing
	err := l.add(path)
	return l.files, err
}

type listing struct {
	files []string
	dirs  []os.FileInfo // each is entered once, so that links cannot loop
}

func (l *listing) add(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case len(l.files)+len(l.dirs) >= maxFiles:
		return fmt.Errorf("%s: more than %d files and directories", path, maxFiles)
	case info.Mode().IsRegular():
		l.files = append(l.files, path)
	}
	if !info.IsDir() || slices.ContainsFunc(l.dirs, func(d os.FileInfo) bool { return os.SameFile(d, info) }) {
		return nil
	}
	l.dirs = append(l.dirs, info)
	entries, err := os.ReadDir(path)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), ".") {
			continue
		}
		// A ConfigMap's link dangles for a moment when its key is removed.
		if err := l.add(filepath.Join(path, e.Name())); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return err
}
