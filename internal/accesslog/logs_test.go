package accesslog

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/text/encoding/unicode"

	"github.com/weir/weir/internal/loggen"
)

// lines writes a line for each second after noon.
func lines(seconds ...int) string {
	var b strings.Builder
	for _, s := range seconds {
		b.WriteString(time.UnixMicro(noon).UTC().Add(time.Duration(s) * time.Second).Format("::1 - - [02/Jan/2006:15:04:05 -0700]"))
		b.WriteString(` "-" 400 0` + "\n")
	}
	return b.String()
}

func count(from, to, step int) (seconds []int) {
	for s := from; s < to; s += step {
		seconds = append(seconds, s)
	}
	return seconds
}

func zipped(text string) string {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.BestSpeed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return b.String()
}

func files(t testing.TB, texts ...string) *Logs {
	logs, dir := &Logs{}, t.TempDir()
	for i, text := range texts {
		path := filepath.Join(dir, fmt.Sprint("log.", i))
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		logs.Paths = append(logs.Paths, path)
	}
	return logs
}

func read(t testing.TB, logs *Logs) (seconds []int, stats Stats, err error) {
	stats, err = logs.Read(t.Context(), wanted, func(e *Entry) error {
		seconds = append(seconds, int((e.Time-noon)/1e6))
		return nil
	})
	return seconds, stats, err
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := lines(0, 1, 2)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"CRLF":         strings.ReplaceAll(clean, "\n", "\r\n"),
		"blank lines":  "\n" + strings.ReplaceAll(clean, "\n", " \n\n"),
		"no last end":  strings.TrimSpace(clean),
		"marks":        "\ufeff" + lines(0) + "\ufeff" + lines(1, 2),
		"UTF-16":       utf16,
		"truncated":    strings.Repeat("\x00", 3*maxLine) + clean,
		"gzip":         zipped(clean),
		"gzip, joined": zipped(lines(0)) + zipped(lines(1, 2)),
	} {
		got, stats, err := read(t, files(t, text))
		if err != nil || !slices.Equal(got, []int{0, 1, 2}) || stats.Unreadable != 0 {
			t.Errorf("%s: got %v, %+v, %v", name, got, stats, err)
		}
	}
}

func TestUnreadableLinesAreCountedAndPlaced(t *testing.T) {
	logs := files(t, lines(0)+"\n"+strings.Repeat("x", 3*maxLine)+"\n"+lines(1)+strings.Repeat("junk\n", 9)+lines(2))
	got, stats, err := read(t, logs)
	if err != nil || !slices.Equal(got, []int{0, 1, 2}) || stats.Unreadable != 10 || len(stats.Problems) != maxProblems {
		t.Fatalf("got %v, %+v, %v", got, stats, err)
	}
	want := []Problem{{logs.Paths[0], 3, errTooLong.Error()}, {logs.Paths[0], 5, errFormat.Error()}}
	if !reflect.DeepEqual(stats.Problems[:2], want) {
		t.Errorf("got %+v", stats.Problems)
	}
}

func TestFilesThatAreRefused(t *testing.T) {
	whole := zipped(lines(count(0, 5000, 1)...))
	for want, logs := range map[string]*Logs{
		"log.1 is not an access log that Weir can read: line 2": files(t, lines(0), "\nname,age\n"),
		"must end in a line feed":                               files(t, strings.ReplaceAll(lines(0, 1), "\n", "\r")),
		"log.0 is empty":                                        files(t, "\n"),
		"all the logs are empty":                                files(t, "", zipped("")),
		"log.0: unexpected EOF":                                 files(t, whole[:len(whole)/2]),
		"is a directory":                                        {Paths: []string{t.TempDir()}},
		"nowhere.log: no such":                                  {Paths: []string{"nowhere.log"}},
		"standard input is not":                                 {Paths: []string{"-"}, Stdin: rand.NewChaCha8([32]byte{})}, // endless
		"far out of time order":                                 files(t, lines(count(Window, 5*Window/2, 1)...)+lines(count(0, Window/5, 1)...)),
	} {
		if _, _, err := read(t, logs); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFilesMergeByTime(t *testing.T) {
	const n = Window * 3 / 4
	shuffled := count(1, 2*n, 2)
	for run := range slices.Chunk(shuffled, 3000) {
		slices.Reverse(run)
	}
	// One file is later than the rest, two overlap, one is sparse, and one has a wild line.
	parts := [][]int{count(2*n, 3*n, 1), shuffled, append([]int{1e9}, count(0, 2*n, 2)...), count(0, 3*n, 500), nil}
	logs := files(t, lines(parts[0]...), zipped(lines(parts[1]...)), lines(parts[2]...), lines(parts[3]...), "")
	logs.Paths = append(logs.Paths, filepath.Dir(logs.Paths[0])+"/./log.0")
	got, stats, err := read(t, logs)
	if want := slices.Sorted(slices.Values(slices.Concat(parts...))); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %d requests, sorted: %v, want %d; %+v, %v", len(got), slices.IsSorted(got), len(want), stats, err)
	}
}

func TestOnlyLinesBeyondTheWindowAreLate(t *testing.T) {
	const n = Window + 10_000
	got, stats, err := read(t, files(t, lines(count(0, n, 1)...)+lines(n-Window, 5)))
	if err != nil || !slices.IsSorted(got) || len(got) != n+1 || stats.Late != 1 || stats.Requests != n+1 {
		t.Errorf("got %d requests, %+v, %v", len(got), stats, err)
	}
}

func TestKeepMakesStandardInputRepeatable(t *testing.T) {
	logs := &Logs{Paths: []string{"-"}, Stdin: strings.NewReader(lines(1, 0))}
	remove, err := logs.Keep()
	defer remove()
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if got, _, err := read(t, logs); err != nil || !slices.Equal(got, []int{0, 1}) {
			t.Errorf("got %v, %v", got, err)
		}
	}
}

func TestAFailedVisitEndsTheReader(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	stop := errors.New("stop")
	logs := files(t, lines(count(0, Window*3/2, 1)...))
	if _, err := logs.Read(t.Context(), nil, func(*Entry) error { return stop }); !errors.Is(err, stop) {
		t.Errorf("got %v", err)
	}
}

func FuzzFile(f *testing.F) {
	f.Add(lines(2, 0, 1) + "junk\r\n" + readable["Traefik"].line)
	f.Add(zipped(lines(0)))
	f.Fuzz(func(t *testing.T, text string) {
		got, stats, err := read(t, &Logs{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
		if err == nil && (len(got) == 0 || int64(len(got)) != stats.Requests || !slices.IsSorted(got)) {
			t.Fatalf("got %v, %+v", got, stats)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	const n = 500_000
	var log bytes.Buffer
	_ = loggen.Write(&log, n, 1)
	b.SetBytes(int64(log.Len()))
	for b.Loop() {
		logs := Logs{Paths: []string{"-"}, Stdin: bytes.NewReader(log.Bytes())}
		if stats, err := logs.Read(b.Context(), wanted[:2], func(*Entry) error { return nil }); err != nil || stats.Requests != n {
			b.Fatal(stats, err)
		}
	}
}
