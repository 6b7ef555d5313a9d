package accesslog

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/clientip"
)

// The reasons that a line is unreadable never quote it: it may hold a secret.
var (
	errFormat  = errors.New("not in common, combined or JSON format")
	errPeer    = errors.New("no client address")
	errTime    = errors.New("the time is not like 29/Jan/2025:13:05:09 +0000, RFC 3339 or a Unix time")
	errCut     = errors.New("cut off, or no status after the request")
	errReturn  = errors.New("a carriage return within the line: lines must end in a line feed")
	errTooLong = errors.New("longer than 1 MiB")
)

// parser reads the lines of one file.
type parser struct {
	headers                   []string
	referer, agent, forwarded int // indexes into headers, or -1
	members                   map[string]member

	// Neighbouring lines mostly have the same time.
	lastStamp string
	lastTime  int64
}

func newParser(headers []string) *parser {
	p := &parser{headers: headers, members: map[string]member{}}
	p.referer, p.agent, p.forwarded = p.header("Referer"), p.header("User-Agent"), p.header(clientip.DefaultHeader)
	return p
}

// header finds a wanted header by a name in any case, with - or _ in it.
func (p *parser) header(name string) int {
	name = strings.ReplaceAll(name, "_", "-")
	return slices.IndexFunc(p.headers, func(h string) bool {
		return strings.EqualFold(strings.ReplaceAll(h, "_", "-"), name)
	})
}

// parse fills e, which is empty but for room in Headers, from a trimmed line.
func (p *parser) parse(line string, e *Entry) error {
	if strings.IndexByte(line, '\r') >= 0 { // servers escape it, so this is several lines
		return errReturn
	}
	if strings.HasPrefix(line, "{") {
		return p.parseJSON(line, e)
	}
	return p.parseCommon(line, e)
}

func (p *parser) time(stamp string) (int64, error) {
	if stamp != p.lastStamp || stamp == "" {
		t, ok := parseTime(stamp)
		if !ok || t < 0 || t > lastTime {
			return 0, errTime
		}
		p.lastStamp, p.lastTime = stamp, t
	}
	return p.lastTime, nil
}

// lastTime, the start of 2200, keeps any span within a time.Duration.
const lastTime = 7_258_118_400_000_000

var layouts = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 Z0700"}

func parseTime(s string) (micros int64, ok bool) {
	switch {
	case len(s) < 10:
		return 0, false
	case s[2] == '/':
		t, err := time.ParseInLocation("02/Jan/2006:15:04:05 -0700", s, time.UTC)
		return t.UnixMicro(), err == nil
	case s[4] == '-':
		for _, layout := range layouts {
			if t, err := time.ParseInLocation(layout, s, time.UTC); err == nil {
				return t.UnixMicro(), true
			}
		}
		return 0, false
	}
	// Seconds, milliseconds, microseconds or nanoseconds: only one of them
	// gives a date between 2001 and 2200.
	n, err := strconv.ParseFloat(s, 64)
	for _, scale := range [...]float64{1e6, 1e3, 1, 1e-3} {
		if t := n * scale; err == nil && t >= 1e15 && t <= lastTime {
			return int64(math.Round(t)), true
		}
	}
	return 0, false
}

// isPeer accepts an address, a host name as Apache can log it, or nginx's name
// for a Unix socket.
func isPeer(s string) bool {
	for i := range len(s) {
		if c := s[i]; c != '.' && c != '-' && (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z') {
			return s == "unix:" || s == "@" || clientip.Parse(s).IsValid()
		}
	}
	return s == "localhost" || strings.IndexByte(s, '.') > 0
}
