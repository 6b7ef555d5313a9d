package accesslog

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"
)

var wanted = []string{"User-Agent", "X-Forwarded-For", "X-Api-Key", "Cookie"}

var (
	noon                         = time.Date(2025, 1, 29, 12, 0, 0, 0, time.UTC).UnixMicro()
	agent, hops, apiKey, cookies = Header(0), Header(1), Header(2), Header(3)
)

const (
	basics = Method | Path | Query | Status
	stamp  = `[29/Jan/2025:12:00:00 +0000]`
	common = `192.0.2.1 - - ` + stamp + ` "GET /a?b=c HTTP/1.1" 404 12`
)

func parse(line string) (Entry, error) {
	e := Entry{Headers: make([]string, len(wanted))}
	err := newParser(wanted).parse(line, &e)
	return e, err
}

// Each case says how its line differs from common.
var readable = map[string]struct {
	line   string
	change func(e *Entry)
}{
	"common":   {common, func(*Entry) {}},
	"combined": {common + ` "-" "curl/8"`, func(e *Entry) { e.setHeader(0, "curl/8") }},
	"forwarded-for": {common + ` "-" "-" "198.51.100.7, 10.0.0.1"`, func(e *Entry) {
		e.setHeader(0, "")
		e.setHeader(1, "198.51.100.7, 10.0.0.1")
	}},
	"common with forwarded-for": {common + ` "2001:db8::1"`, func(e *Entry) { e.setHeader(1, "2001:db8::1") }},
	"bare forwarded-for":        {common + ` "-" "-" 198.51.100.7`, func(e *Entry) { e.setHeader(0, ""); e.setHeader(1, "198.51.100.7") }},
	"other last field":          {common + ` "-" "-" "0.003"`, func(e *Entry) { e.setHeader(0, "") }},
	"hops first":                {"198.51.100.7, " + common, func(e *Entry) { e.setHeader(1, "198.51.100.7") }},
	"virtual host":              {"example.com:443 " + common, func(e *Entry) { e.Host = "example.com:443"; e.Logged |= Host }},
	"syslog":                    {"Jan 29 12:00:00 web nginx[7]: " + common, func(*Entry) {}},
	"identd":                    {strings.Replace(common, "- -", "root -", 1), func(*Entry) {}},
	"user with brackets":        {strings.Replace(common, "- -", `- a [b] \"c - d`, 1), func(*Entry) {}},
	"zone":                      {strings.Replace(common, "12:00:00 +0000", "17:30:00 +0530", 1), func(*Entry) {}},
	"ISO time":                  {strings.Replace(common, stamp, "[2025-01-29T13:00:00+01:00]", 1), func(*Entry) {}},
	"IPv6":                      {strings.Replace(common, "192.0.2.1", "::1", 1), func(e *Entry) { e.Peer = "::1" }},
	"escapes": {strings.Replace(common, "/a?b=c", `/\xC3\xA9\x22 \\`, 1) + ` "\\" "\"x\" 200"`, func(e *Entry) {
		e.Target = `/é" \`
		e.setHeader(0, `"x" 200`)
	}},
	"no request line": {strings.Replace(common, "GET /a?b=c HTTP/1.1", `\x16\x03 \x01`, 1), func(e *Entry) { e.Method, e.Target = "", "" }},
	"nginx JSON": {
		`{"msec":"1738152000.250","time_local":"29/Jan/2025:12:00:00 +0000","remote_addr":"192.0.2.1","request":"GET /a?b=c HTTP/1.1","uri":"/index.php","status":"404","http_x_api_key":""}`,
		func(e *Entry) { e.Time += 250_000; e.Logged |= apiKey },
	},
	"JSON path without query": {
		`{"timestamp":1738152000000,"ip":"192.0.2.1","uri":"/a"}`,
		func(e *Entry) { e.Method, e.Target, e.Status, e.Logged = "", "/a", 0, Path },
	},
	"Envoy": {
		`{"start_time":"2025-01-29T12:00:00.000Z","method":"GET","path":"/a?b=c","response_code":0,"authority":"example.com","downstream_remote_address":"192.0.2.1:5000","x_forwarded_for":null,"user-agent":"curl/8"}`,
		func(e *Entry) {
			e.Peer, e.Host, e.Status, e.Headers[0] = "192.0.2.1:5000", "example.com", 499, "curl/8"
			e.Logged |= Host | agent | hops
		},
	},
	"Traefik": {
		`{"ClientAddr":"192.0.2.1:5000","ClientHost":"198.51.100.7","DownstreamStatus":404,"OriginStatus":0,"RequestHost":"example.com","RequestMethod":"GET","RequestPath":"/a?b=c","StartUTC":"2025-01-29T12:00:00.000001234Z","request_Cookie":"REDACTED","request_X-Api-Key":"k","time":"2025-01-29T12:00:09Z"}`,
		func(e *Entry) {
			e.Time, e.Peer, e.Host, e.Headers[2] = noon+1, "192.0.2.1:5000", "example.com", "k"
			e.Logged |= Host | apiKey
		},
	},
	"Caddy with credentials": {
		`{"ts":1738152000.000001,"request":{"remote_ip":"192.0.2.1","method":"GET","uri":"/a?b=c","headers":{"Cookie":["s=1"],"X-Forwarded-For":["198.51.100.7","10.0.0.1"],"Remote-Addr":["10.9.9.9"]}},"status":404}`,
		func(e *Entry) {
			e.Time, e.Headers[1], e.Headers[3] = noon+1, "198.51.100.7, 10.0.0.1", "s=1"
			e.Logged |= agent | hops | apiKey | cookies
		},
	},
}

func TestReadableLines(t *testing.T) {
	for name, c := range readable {
		want := Entry{noon, "192.0.2.1", "GET", "/a?b=c", "", 404, make([]string, len(wanted)), basics}
		c.change(&want)
		if got, err := parse(c.line); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v, %v\nwant %+v", name, got, err, want)
		}
	}
}

var unreadable = map[string]error{
	"2025/01/29 12:00:00 [error] 7#7: *1 open() failed": errFormat,
	common[:60]:                                    errCut,
	common[:len(common)-5]:                         errCut,
	"access.log:" + common:                         errPeer,
	"-" + common[len("192.0.2.1"):]:                errPeer,
	strings.Replace(common, " +0000", "", 1):       errTime,
	strings.Replace(common, "29/Jan", "30/Feb", 1): errTime,
	strings.Replace(common, "2025", "9999", 1):     errTime,
	`{"ts":1738152000,"remote_addr":"192.0.2.1"`:   errJSON,
	`{"remote_addr":"192.0.2.1","status":200}`:     errJSONTime,
	`{"ts":1738152000,"msg":"serving"}`:            errJSONPeer,
	`{"ts":1738152000,"ip":"192.0.2.1"}`:           errJSONKind,
	`{"ts":"NaN       ","ip":"::1","status":200}`:  errTime,
}

func TestUnreadableLines(t *testing.T) {
	for line, want := range unreadable {
		if _, err := parse(line); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", line, err, want)
		}
	}
}

func TestALineCostsNoAllocation(t *testing.T) {
	for _, name := range []string{"combined", "forwarded-for", "virtual host", "nginx JSON", "Envoy", "Traefik"} {
		p, e := newParser(wanted), Entry{Headers: make([]string, len(wanted))}
		if n := testing.AllocsPerRun(100, func() { p.lastStamp = ""; _ = p.parse(readable[name].line, &e) }); n != 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

func fuzzLines(f *testing.F, parse func(*parser, string, *Entry) error) {
	for _, c := range readable {
		f.Add(c.line)
	}
	for line := range unreadable {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		p := newParser(wanted)
		first, again := Entry{Headers: make([]string, len(wanted))}, Entry{Headers: make([]string, len(wanted))}
		err := parse(p, line, &first)
		if err2 := parse(p, line, &again); !errors.Is(err, err2) || !reflect.DeepEqual(first, again) {
			t.Fatalf("what the parser remembers changed %+v, %v to %+v, %v", first, err, again, err2)
		}
		if err == nil && (first.Peer == "" || first.Time < 0 || first.Time > lastTime) {
			t.Fatalf("accepted as %+v", first)
		}
	})
}

func FuzzCommon(f *testing.F) { fuzzLines(f, (*parser).parseCommon) }
func FuzzJSON(f *testing.F)   { fuzzLines(f, (*parser).parseJSON) }
