package watch

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
	must(t, os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0))) // only the content tells
}

// publish updates the ConfigMap in directory "map" as the kubelet does.
func publish(t *testing.T, version, content string) {
	write(t, "map/"+version+"/a.yaml", content)
	must(t, os.Symlink(version, "map/..tmp"))
	must(t, os.Rename("map/..tmp", "map/..data"))
}

func TestChanges(t *testing.T) {
	for _, c := range []struct {
		name, path string
		want       int64
		change     func(t *testing.T)
	}{
		{"in place", "dir/a", 1, func(t *testing.T) { write(t, "dir/a", "2") }},
		{"the same again", "dir/a", 0, func(t *testing.T) { write(t, "dir/a", "1") }},
		{"a neighbour", "dir/a", 0, func(t *testing.T) { write(t, "dir/b", "2") }},
		{"renamed over", "dir/a", 1, func(t *testing.T) { write(t, "new", "2"); must(t, os.Rename("new", "dir/a")) }},
		{"removed", "dir/a", 1, func(t *testing.T) { must(t, os.RemoveAll("dir")) }},
		{"created", "new/a", 1, func(t *testing.T) { write(t, "new/a", "") }},
		{"added below", "dir", 1, func(t *testing.T) { write(t, "dir/sub/b", "") }},
		{"an editor's file", "dir", 0, func(t *testing.T) { write(t, "dir/.a.swp", "2") }},
		{"ConfigMap file", "map/a.yaml", 1, func(t *testing.T) { publish(t, "..2", "2") }},
		{"ConfigMap", "map", 1, func(t *testing.T) { publish(t, "..2", "2") }},
		{"ConfigMap unchanged", "map", 0, func(t *testing.T) { publish(t, "..2", "1") }},
		{"written slowly", "dir/a", 1, func(t *testing.T) {
			for _, part := range []string{"", "a", "ab", "abc"} {
				write(t, "dir/a", part)
				time.Sleep(interval)
				synctest.Wait()
			}
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			write(t, "dir/a", "1")
			publish(t, "..1", "1")
			must(t, os.Symlink("..data/a.yaml", "map/a.yaml"))
			synctest.Test(t, func(t *testing.T) {
				var changes atomic.Int64
				ctx, stop := context.WithCancel(t.Context())
				defer stop()
				go New(c.path).Run(ctx, func() { changes.Add(1) })
				c.change(t)
				for _, wait := range []time.Duration{time.Second, 3 * time.Second} {
					if time.Sleep(wait); changes.Load() != c.want {
						t.Errorf("%d changes, want %d", changes.Load(), c.want)
					}
				}
			})
		})
	}
}

func TestFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	publish(t, "..1", "")
	write(t, "map/..1/sub/b.yaml", "")
	for link, target := range map[string]string{"a.yaml": "..data/a.yaml", "sub": "..data/sub", "gone": "..data/gone", "loop": "."} {
		must(t, os.Symlink(target, "map/"+link))
	}
	files, err := Files("map")
	if want := []string{"map/a.yaml", "map/sub/b.yaml"}; err != nil || !slices.Equal(files, want) {
		t.Errorf("got %v, %v; want %v", files, err, want)
	}
	if _, err := Files("absent"); !os.IsNotExist(err) {
		t.Errorf("an absent path gave %v", err)
	}
}
