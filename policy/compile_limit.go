package policy

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/period"
)

const (
	day = 24 * time.Hour
	// defaultLease is written out so that equal limits compare equal.
	defaultLease = "30s"
	// maxSeries bounds a rule's different periods, since a reset visits each.
	maxSeries = 100
)

// limitReader reads a rule's limit, and those of its plans and overrides, which
// take its algorithm, zone and lockout but not its burst.
type limitReader struct {
	*compiler
	rule      *Rule
	spec      *ruleSpec
	algorithm weir.Algorithm
	chosen    bool // the algorithm is not left to each limit
	zone      *time.Location
	zoneUsed  bool
	lockout   time.Duration
	known     map[[2]string]*tier // by the text of the limit and burst
}

func (c *compiler) limits(r *Rule, spec *ruleSpec) {
	l := &limitReader{compiler: c, rule: r, spec: spec, known: map[[2]string]*tier{}}
	l.readShared()
	r.base = l.tier(tierSpec{Pos: spec.Pos, Limit: spec.Limit, Burst: spec.Burst})
	l.plans()
	l.overrides()
	if l.zone != nil && !l.zoneUsed && !r.base.limit.Unlimited {
		c.Errorf(spec.Zone.Pos, "zone needs a limit per day, week or month: change the limit, or remove zone")
	}
}

func (l *limitReader) readShared() {
	var err error
	if t := l.spec.Algorithm; t.Given() {
		if l.algorithm, err = weir.ParseAlgorithm(t.Value); err != nil {
			l.Errorf(t.Pos, "%v", err)
		}
		l.chosen = err == nil
	} else if atOnce.MatchString(l.spec.Limit.Value) {
		l.algorithm, l.chosen = weir.Concurrency, true
	}
	if t := l.spec.Zone; t.Given() {
		if l.zone = findZone(strings.TrimSpace(t.Value)); l.zone == nil {
			l.Errorf(t.Pos, "unknown zone %q: write an IANA name, such as UTC, Europe/Berlin or America/New_York", t.Value)
		}
	}
	if t := l.spec.Lockout; t.Given() {
		lockout, err := period.Parse(t.Value)
		if err == nil {
			err = weir.Limit{Algorithm: l.algorithm, Per: time.Second, Lockout: lockout}.Validate()
		}
		if err != nil {
			l.Errorf(t.Pos, "%v", err)
		} else {
			l.lockout = lockout
		}
	}
}

var (
	atOnce  = regexp.MustCompile(`(?i)\s+at\s+once\s*$`)
	bareNum = regexp.MustCompile(`^\s*[0-9][0-9,_]*\s*$`)
)

// tier returns an unlimited one after a fault, so that no more are made of it.
func (l *limitReader) tier(spec tierSpec) *tier {
	t := cmp.Or(spec.Short, spec.Limit)
	id := [2]string{t.Value, spec.Burst.Value}
	if known := l.known[id]; known != nil {
		return known
	}
	limit, err := l.parse(t.Value)
	switch {
	case !t.Given():
		l.Errorf(spec.Pos, "the limit is missing: add one, such as limit: 100/min")
	case err != nil:
		l.Errorf(t.Pos, "%v", err)
	}
	limit.Burst = l.Int(spec.Burst, "burst", 1, weir.MaxCount, 0)
	if err != nil || limit.Unlimited {
		return l.rule.tierFor(weir.Limit{Unlimited: true})
	}
	if limit.Burst > 0 && limit.Algorithm != weir.TokenBucket {
		l.Errorf(spec.Burst.Pos, "only token_bucket has a burst, and this limit is a %s: remove burst", limit.Algorithm)
	} else if most := cmp.Or(limit.Burst, limit.Count); l.rule.cost > most && limit.Count > 0 {
		l.Errorf(t.Pos, "the cost of %d can never fit in %d: lower the cost, or raise the limit or burst", l.rule.cost, most)
	}
	l.known[id] = l.rule.tierFor(limit)
	if len(l.rule.series) > maxSeries {
		l.Errorf(l.spec.Pos, "the rule has more than %d different periods: vary the counts instead", maxSeries)
	}
	return l.known[id]
}

func (l *limitReader) parse(s string) (weir.Limit, error) {
	count := atOnce.ReplaceAllString(s, "")
	switch leased := l.algorithm == weir.Concurrency; {
	case !bareNum.MatchString(count):
	case leased:
		s = count + "/" + defaultLease
	default:
		return weir.Limit{}, fmt.Errorf("the limit needs a period, as in %s/min; for that many at once, set algorithm: concurrency", count)
	}
	limit, err := weir.ParseLimit(s)
	if err != nil {
		// Without the text, which is a secret if an override is back to front.
		return limit, fmt.Errorf("bad limit: %w", cmp.Or(errors.Unwrap(err), err))
	}
	if calendar := map[time.Duration]weir.Calendar{day: weir.Day, 7 * day: weir.Week}[limit.Per]; calendar != 0 && l.zone != nil {
		limit.Algorithm, limit.Calendar, limit.Per = weir.FixedWindow, calendar, 0
	}
	if limit.Calendar != 0 {
		limit.Zone, l.zoneUsed = l.zone, true
		if l.chosen && l.algorithm != weir.FixedWindow {
			return limit, fmt.Errorf("%s follows the calendar, so it is a fixed_window: remove algorithm, or write a length such as 30d and no zone", limit)
		}
	} else {
		limit.Algorithm = l.algorithm
	}
	limit.Lockout = l.lockout
	return limit, limit.Validate()
}

var zoneWord = regexp.MustCompile(`[a-z]+`)

// findZone loads a zone whose name may be in any letter case, or returns nil.
// The usual spelling is tried first, since the name is part of stored keys.
func findZone(name string) *time.Location {
	if name == "" || strings.EqualFold(name, "local") { // would differ between hosts
		return nil
	}
	usual := zoneWord.ReplaceAllStringFunc(strings.ToLower(name), func(word string) string {
		switch word {
		case "utc", "gmt", "us":
			return strings.ToUpper(word)
		case "of", "au", "es":
			return word
		default:
			return strings.ToUpper(word[:1]) + word[1:]
		}
	})
	for _, spelling := range []string{usual, name, strings.ToUpper(name)} {
		if zone, err := time.LoadLocation(spelling); err == nil {
			return zone
		}
	}
	return nil
}
