package accesslog

import (
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/door"
)

var (
	errJSON     = errors.New("not valid JSON")
	errJSONTime = errors.New("no time field, such as time, ts or start_time")
	errJSONPeer = errors.New("no client address field, such as remote_addr or downstream_remote_address")
	errJSONKind = errors.New("no request, path or status field")
)

type part int

const (
	ignored part = iota
	timePart
	peerPart
	methodPart
	targetPart // a path and its query
	pathPart   // a path, with its query or not
	hostPart
	statusPart
	codePart // Envoy's status
	requestPart
	headersPart
	parts
)

// names gives each part's field names in lower case, the best first. nginx and
// Envoy let users choose, so theirs are the variables' and the usual ones.
var names = [parts][]string{
	timePart:    {"startutc", "start_time", "ts", "msec", "time_iso8601", "time_local", "@timestamp", "timestamp", "time"},
	peerPart:    {"clientaddr", "downstream_remote_address", "downstream_direct_remote_address", "remote_addr", "remote_ip", "clienthost", "client_ip", "ip"},
	methodPart:  {"requestmethod", "request_method", "method"},
	targetPart:  {"requestpath", "request_uri"},
	pathPart:    {"path", "uri", "url"},
	hostPart:    {"requesthost", "authority", "http_host", "host"},
	statusPart:  {"downstreamstatus", "status", "status_code"},
	codePart:    {"response_code"},
	requestPart: {"request"},
	headersPart: {"headers"},
}

// member is what a field's name means.
type member struct {
	part   part
	rank   int // among the part's names; the higher the better
	header int // index of the wanted header that it names, or -1
}

// maxMembers bounds the names remembered, some of which clients choose.
const maxMembers = 1000

func (p *parser) member(name string) member {
	m, ok := p.members[name]
	if ok {
		return m
	}
	lower := strings.ReplaceAll(strings.ToLower(name), "-", "_")
	m.header = max(p.header(lower), p.header(strings.TrimPrefix(lower, "http_")), p.header(strings.TrimPrefix(lower, "request_")))
	for i, list := range names {
		if at := slices.Index(list, lower); at >= 0 {
			m.part, m.rank = part(i), len(list)-at
		}
	}
	if len(p.members) < maxMembers && len(name) < 100 {
		p.members[strings.Clone(name)] = m
	}
	return m
}

// object collects the best field for each part.
type object struct {
	values [parts]string
	ranks  [parts]int
}

func (p *parser) parseJSON(line string, e *Entry) (err error) {
	if !gjson.Valid(line) {
		return errJSON
	}
	var o object
	p.collect(line, &o, e)
	if request := o.values[requestPart]; strings.HasPrefix(request, "{") && gjson.Valid(request) { // Caddy
		o.ranks[requestPart] = 0
		p.collect(request, &o, e)
		p.caddyHeaders(o.values[headersPart], e)
		o.values[targetPart], o.ranks[targetPart] = o.values[pathPart], o.ranks[pathPart]
	}
	o.fill(e)
	switch e.Peer = o.values[peerPart]; {
	case o.ranks[timePart] == 0:
		return errJSONTime
	case !isPeer(e.Peer):
		return errJSONPeer
	case e.Logged&(Path|Status) == 0:
		return errJSONKind
	}
	e.Time, err = p.time(o.values[timePart])
	return err
}

func (p *parser) collect(json string, o *object, e *Entry) {
	gjson.Parse(json).ForEach(func(name, value gjson.Result) bool {
		m := p.member(name.Str)
		if m.rank > o.ranks[m.part] {
			o.values[m.part], o.ranks[m.part] = text(value), m.rank
		}
		if m.header >= 0 && value.Str != redacted {
			e.setHeader(m.header, text(value))
		}
		return true
	})
}

// redacted is what Caddy and Traefik write in place of a secret.
const redacted = "REDACTED"

// caddyHeaders reads an object that holds every header but the credentials.
func (p *parser) caddyHeaders(json string, e *Entry) {
	if json == "" {
		return
	}
	for i, name := range p.headers {
		if name != "Cookie" && name != "Authorization" && name != "Proxy-Authorization" {
			e.Logged |= Header(i)
		}
	}
	gjson.Parse(json).ForEach(func(name, values gjson.Result) bool {
		i := p.member(name.Str).header
		if i < 0 || !strings.EqualFold(name.Str, p.headers[i]) {
			return true
		}
		e.Logged &^= Header(i)
		values.ForEach(func(_, value gjson.Result) bool {
			switch {
			case value.Str == redacted:
			case e.Headers[i] == "":
				e.setHeader(i, value.Str)
			case i == p.forwarded:
				e.setHeader(i, e.Headers[i]+", "+value.Str)
			}
			return true
		})
		return true
	})
}

func (o *object) fill(e *Entry) {
	take := func(p part, field Fields, into *string) {
		if o.ranks[p] > 0 {
			*into = undash(o.values[p])
			e.Logged |= field
		}
	}
	take(pathPart, Path, &e.Target)
	if strings.IndexByte(e.Target, '?') >= 0 {
		e.Logged |= Query
	}
	if request := o.values[requestPart]; o.ranks[requestPart] > 0 && strings.HasPrefix(request, "/") {
		take(requestPart, Path|Query, &e.Target)
	} else if o.ranks[requestPart] > 0 {
		e.setRequestLine(request)
	}
	take(targetPart, Path|Query, &e.Target)
	take(methodPart, Method, &e.Method)
	take(hostPart, Host, &e.Host)
	var status string
	take(statusPart, Status, &status)
	take(codePart, Status, &status)
	e.Status = int(gjson.Parse(status).Int())
	if e.Status == 0 && o.ranks[codePart] > 0 {
		e.Status = door.Abandoned // the client hung up
	}
}

func text(value gjson.Result) string {
	if value.Type == gjson.String || value.Type == gjson.Null {
		return value.Str
	}
	return value.Raw
}
