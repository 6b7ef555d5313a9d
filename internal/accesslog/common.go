package accesslog

import (
	"strconv"
	"strings"

	"github.com/weir/weir/internal/clientip"
)

// parseCommon reads
//
//	[host] peer - user [time] "request" status size ["referer" "agent"] ["forwarded-for"]
//
// and ignores whatever follows.
func (p *parser) parseCommon(line string, e *Entry) (err error) {
	// A user's name may hold spaces and brackets, but its quotes are escaped.
	head, rest, ok := strings.Cut(line, `] "`)
	open := strings.LastIndexByte(head, '[')
	if !ok || open < 0 {
		return errFormat
	}
	if !p.parseHead(head[:open], e) {
		return errPeer
	}
	if e.Time, err = p.time(head[open+1:]); err != nil {
		return err
	}
	request, rest, ok := cutQuoted(rest)
	status, rest := cutWord(rest)
	if !ok || len(status) != 3 && status != "-" {
		return errCut
	}
	if e.Status, err = strconv.Atoi(status); err != nil && status != "-" {
		return errCut
	}
	e.setRequestLine(request)
	e.Logged |= Status
	_, rest = cutWord(rest) // the size
	p.parseTail(rest, e)
	return nil
}

// parseHead reads what comes before the time. The peer is the word before the
// dash that stands for identd's answer.
func (p *parser) parseHead(head string, e *Entry) bool {
	before, _, _ := strings.Cut(head, " - ")
	before = strings.TrimRight(before, " ")
	space := strings.LastIndexByte(before, ' ')
	if e.Peer = before[space+1:]; !isPeer(e.Peer) {
		e.Peer, _ = cutWord(head) // identd did answer
		return len(strings.Fields(head)) == 3 && before != e.Peer && clientip.Parse(e.Peer).IsValid()
	}
	switch before = before[:max(space, 0)]; {
	case strings.HasSuffix(before, ","): // all the hops were logged in the peer's place
		e.setHeader(p.forwarded, before[:len(before)-1])
	case before != "" && strings.IndexByte(before, ' ') < 0: // more words are a prefix, such as syslog's
		e.Host = before
		e.Logged |= Host
	}
	return true
}

func (p *parser) parseTail(rest string, e *Entry) {
	if p.referer < 0 && p.agent < 0 && p.forwarded < 0 {
		return
	}
	var fields [3]string
	n := 0
	for ; n < len(fields) && strings.HasPrefix(rest, ` "`); n++ {
		var ok bool
		if fields[n], rest, ok = cutQuoted(rest[2:]); !ok {
			return
		}
	}
	if n >= 2 {
		e.setHeader(p.referer, fields[0])
		e.setHeader(p.agent, fields[1])
	}
	if n%2 == 1 {
		rest = fields[n-1]
	}
	// Formats put all sorts of things here. Only addresses are taken for hops.
	hops := strings.TrimSpace(rest)
	last := strings.TrimSpace(hops[strings.LastIndexByte(hops, ',')+1:])
	if len(last) > 2 && (strings.Count(last, ".") == 3 || strings.Count(last, ":") > 1) && clientip.Parse(last).IsValid() {
		e.setHeader(p.forwarded, hops)
	}
}

func cutWord(s string) (word, rest string) {
	s = strings.TrimLeft(s, " ")
	if space := strings.IndexByte(s, ' '); space >= 0 {
		return s[:space], s[space:]
	}
	return s, ""
}

// cutQuoted reads up to a closing quote, undoing nginx's and Apache's escapes.
func cutQuoted(s string) (value, rest string, ok bool) {
	end := strings.IndexByte(s, '"')
	if end < 0 {
		return "", "", false
	}
	if strings.IndexByte(s[:end], '\\') < 0 {
		return s[:end], s[end+1:], true
	}
	var b []byte
	for s != "" && s[0] != '"' {
		c, size := s[0], 1
		if c == '\\' {
			if r, _, tail, err := strconv.UnquoteChar(s, '"'); err == nil && r <= 0xff {
				c, size = byte(r), len(s)-len(tail)
			}
		}
		b, s = append(b, c), s[size:]
	}
	rest, ok = strings.CutPrefix(s, `"`)
	return string(b), rest, ok
}
