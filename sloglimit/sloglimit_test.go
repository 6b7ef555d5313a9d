package sloglimit

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir"
)

type line struct {
	Level, Msg, Rule, Key string
	Omitted               int `json:"omitted_denials"`
}

// lines collects a JSON log.
type lines struct {
	mu  sync.Mutex
	all []line
}

func (l *lines) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, line{})
	return len(p), json.Unmarshal(p, &l.all[len(l.all)-1])
}

// take returns the lines since it was last called.
func (l *lines) take() (all []line) {
	synctest.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	all, l.all = l.all, nil
	return all
}

func withLog(t *testing.T, test func(*testing.T, *Log, *lines)) {
	synctest.Test(t, func(t *testing.T) {
		out := &lines{}
		l := New(slog.New(slog.NewJSONHandler(out, nil)))
		test(t, l, out)
		time.Sleep(3 * time.Minute)
		synctest.Wait()
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.running || len(*l.known.Load()) > 0 {
			t.Error("an idle log still has a timer or keys")
		}
	})
}

func denied(key string) weir.Event { return weir.Event{Key: key} }

func locked(key string) weir.Event {
	return weir.Event{Key: key, Decision: weir.Decision{LockedOut: true}}
}

func TestEachChangeGetsOneLine(t *testing.T) {
	withLog(t, func(t *testing.T, l *Log, out *lines) {
		shadowed := locked("bob")
		shadowed.Shadow = true
		for _, c := range []struct {
			rule  string
			event weir.Event
			want  line
		}{
			{"a", denied("alice"), line{"INFO", "key denied", "a", "alice", 0}},
			{"a", locked("alice"), line{"WARN", "key locked out", "a", "alice", 0}},
			{"b", denied("alice"), line{"INFO", "key denied", "b", "alice", 0}},
			{"c", weir.Event{Key: "bob", Shadow: true}, line{"INFO", "key would be denied", "c", "bob", 0}},
			{"c", shadowed, line{"INFO", "key would be locked out", "c", "bob", 0}},
		} {
			for range 3 {
				l.Observer(c.rule)(weir.Event{Key: "carol", Decision: weir.Decision{Allowed: true}})
				l.Observer(c.rule)(c.event)
			}
			if got := out.take(); len(got) != 1 || got[0] != c.want {
				t.Errorf("got %v, want %v", got, c.want)
			}
		}
	})
}

func TestAKeyIsLoggedAgainAfterARestOrTenMinutes(t *testing.T) {
	withLog(t, func(t *testing.T, l *Log, out *lines) {
		observe := l.Observer("api")
		for range 25 * 60 / 7 {
			observe(denied("alice"))
			time.Sleep(7 * time.Second)
		}
		if got := out.take(); len(got) != 3 {
			t.Errorf("25 minutes of denials gave %v, want 3 lines", got)
		}
		time.Sleep(2 * time.Minute)
		observe(denied("alice"))
		if got := out.take(); len(got) != 1 {
			t.Errorf("a denial after a rest gave %v", got)
		}
	})
}

func TestAFloodIsBoundedAndHidesNoOtherRuleOrLockout(t *testing.T) {
	withLog(t, func(t *testing.T, l *Log, out *lines) {
		for minute := range 3 {
			var wg sync.WaitGroup
			for g := range 8 {
				observe := l.Observer("api")
				wg.Go(func() {
					for i := range 1000 {
						observe(denied(strconv.Itoa(minute*8000 + g*1000 + i)))
					}
				})
			}
			wg.Wait()
			l.Observer("api")(locked(strconv.Itoa(minute)))
			l.Observer("other")(denied(strconv.Itoa(minute)))
			time.Sleep(time.Minute)
			got := out.take()
			if len(got) != linesPerRule+3 {
				t.Fatalf("minute %d has %d lines", minute, len(got))
			}
			if last := got[linesPerRule:]; last[0].Msg != "key locked out" || last[1].Rule != "other" || last[2].Omitted != 8000-linesPerRule {
				t.Errorf("minute %d ends with %v", minute, last)
			}
		}
	})
}

func TestManyRulesShareOneBound(t *testing.T) {
	withLog(t, func(t *testing.T, l *Log, out *lines) {
		for i := range 1000 {
			l.Observer(strconv.Itoa(i))(denied("alice"))
		}
		if n := len(out.take()); n != linesInAll {
			t.Errorf("%d lines, want %d", n, linesInAll)
		}
	})
}

func TestAKeyStaysOnOneShortLine(t *testing.T) {
	var out bytes.Buffer
	New(slog.New(slog.NewTextHandler(&out, nil))).Observer("api")(denied("a\nlevel=ERROR \x1b[2J" + strings.Repeat("x", 1<<20)))
	if s := out.String(); strings.Count(s, "\n") != 1 || strings.Contains(s, "\x1b") || len(s) > 500 {
		t.Errorf("got %.600q", s)
	}
}

func TestAFloodDoesNotAllocate(t *testing.T) {
	observe := New(slog.New(slog.DiscardHandler)).Observer("api")
	for i := range linesPerRule {
		observe(denied(strconv.Itoa(i)))
	}
	if n := testing.AllocsPerRun(100, func() { observe(denied("0")); observe(denied("omitted")) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkFlood(b *testing.B) {
	observe := New(slog.New(slog.DiscardHandler)).Observer("api")
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			observe(denied("192.0.2.1"))
		}
	})
}
