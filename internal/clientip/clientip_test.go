package clientip

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/netip"
	"strings"
	"testing"
)

func resolver(header string, trusted ...string) *Resolver {
	r := &Resolver{Header: header, Logger: slog.New(slog.DiscardHandler)}
	r.MustTrust(trusted)
	return r
}

func TestSpellingsOfAnAddress(t *testing.T) {
	for want, peers := range map[string][]string{
		"192.0.2.1":         {"192.0.2.1", "192.0.2.1:80", "::ffff:192.0.2.1", "::ffff:c000:201", "[::FFFF:192.0.2.1]:80", "[192.0.2.1]"},
		"192.0.2.2":         {"::ffff:192.0.2.2"},
		"2001:db8::/64":     {"2001:db8::1", "[2001:DB8::2]:80", "[2001:db8:0:0:ffff::]", "2001:0db8::1%eth0"},
		"2001:db8:0:1::/64": {"2001:db8:0:1::1"},
	} {
		r := resolver("", "10.0.0.1")
		for _, peer := range peers {
			direct := r.Resolve(peer, nil).Key
			forwarded := r.Resolve("10.0.0.1:9", http.Header{DefaultHeader: {peer}}).Key
			if parsed := r.Key(Parse(peer)); direct != want || forwarded != want || parsed != want {
				t.Errorf("%s: direct %q, forwarded %q, parsed %q; want %q", peer, direct, forwarded, parsed, want)
			}
		}
	}
}

func TestIPv6Bits(t *testing.T) {
	for bits, want := range map[int]string{48: "2001:db8:1::/48", 56: "2001:db8:1:200::/56", 128: "2001:db8:1:2ff::9"} {
		r := Resolver{IPv6Bits: bits}
		if got := r.Resolve("[2001:db8:1:2ff::9]:1", nil).Key; got != want {
			t.Errorf("/%d: got %q, want %q", bits, got, want)
		}
		if got := r.Resolve("192.0.2.1:1", nil).Key; got != "192.0.2.1" {
			t.Errorf("/%d changed an IPv4 key to %q", bits, got)
		}
	}
}

func TestWhoIsBelieved(t *testing.T) {
	const proxy, client = "10.0.0.1:9", "192.0.2.1"
	for _, c := range []struct {
		name, header, peer string
		lines              []string
		want               string
	}{
		{"untrusted peer", "", client + ":9", []string{"203.0.113.9"}, client},
		{"no header", "", proxy, nil, "10.0.0.1"},
		{"one hop", "", proxy, []string{client}, client},
		{"mapped proxy", "", "[::ffff:10.0.0.1]:9", []string{client}, client},
		{"client's own entries", "", proxy, []string{`203.0.113.9, "10.0.0.7, 192.0.2.1`}, client},
		{"two proxies", "", proxy, []string{"203.0.113.9, 192.0.2.1:55, 10.0.0.2"}, client},
		{"several lines", "", proxy, []string{"203.0.113.9", client, "10.0.0.2"}, client},
		{"blank entries", "", proxy, []string{"192.0.2.1 ,, ", ""}, client},
		{"only proxies", "", proxy, []string{"10.0.0.3, 10.0.0.2"}, "10.0.0.3"},
		{"a hop that is no address", "", proxy, []string{"203.0.113.9, unknown"}, "10.0.0.1"},
		{"Unix socket", "", "@", []string{client}, client},
		{"a peer that is no address", "", "somewhere", []string{client}, "somewhere"},
		{"another header", "Cf-Connecting-Ip", proxy, []string{client}, client},
		{"Forwarded", "Forwarded", proxy, []string{"for=203.0.113.9, proto=https; For=192.0.2.1;by=10.0.0.1,"}, client},
		{"Forwarded IPv6", "Forwarded", proxy, []string{`for="[2001:db8::1]:55"`}, "2001:db8::/64"},
		{"Forwarded without for", "Forwarded", proxy, []string{"for=203.0.113.9, proto=https"}, "10.0.0.1"},
		{"Forwarded with an empty for", "Forwarded", proxy, []string{`for=203.0.113.9, for=""`}, "10.0.0.1"},
		{"comma in a quoted host", "Forwarded", proxy, []string{`for=192.0.2.1;host="a,for=203.0.113.9"`}, client},
		{"semicolon in a quoted host", "Forwarded", proxy, []string{`host="a;for=203.0.113.9";for=192.0.2.1;host="a;for=203.0.113.9"`}, client},
		{"escaped quote in a host", "Forwarded", proxy, []string{`for=192.0.2.1;host="a,for=203.0.113.9;\"\\"`}, client},
		{"quote left open by the client", "Forwarded", proxy, []string{`for=203.0.113.9;x=", for=192.0.2.1`}, client},
	} {
		r := resolver(c.header, "10.0.0.0/8")
		h := http.Header{DefaultHeader: {"198.51.100.1"}}
		h[r.header()] = c.lines
		if got := r.Resolve(c.peer, h).Key; got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestNoProxyIsTrustedByDefault(t *testing.T) {
	h := http.Header{DefaultHeader: {"192.0.2.1"}}
	for _, peer := range []string{"127.0.0.1:9", "10.0.0.1:9", "[::1]:9", "@", ""} {
		if got := resolver("").Resolve(peer, h); got.ViaProxy || got.Key == "192.0.2.1" {
			t.Errorf("%q was believed: %+v", peer, got)
		}
	}
	want := Client{netip.MustParseAddr("192.0.2.1"), "192.0.2.1", true}
	if got := resolver("").ResolveForwarded("127.0.0.1:9", h); got != want {
		t.Errorf("a known proxy: got %+v, want %+v", got, want)
	}
}

func TestWarnsOnceOfAnIgnoredHeader(t *testing.T) {
	var log bytes.Buffer
	r := Resolver{Setting: "trusted_proxies", Logger: slog.New(slog.NewTextHandler(&log, nil))}
	if r.Resolve("192.0.2.1:9", nil); log.Len() > 0 {
		t.Fatalf("warned without a header: %s", &log)
	}
	for range 3 {
		r.Resolve("192.0.2.1:9", http.Header{DefaultHeader: {"203.0.113.9"}})
	}
	if got := log.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, "peer=192.0.2.1 setting=trusted_proxies") {
		t.Errorf("log: %s", got)
	}
}

func TestParsePrefix(t *testing.T) {
	for s, want := range map[string]string{
		"10.1.2.3/8": "10.0.0.0/8", "10.0.0.1": "10.0.0.1/32", "::1": "::1/128", "fe80::1%eth0": "fe80::1/128",
		"::ffff:10.0.0.0/104": "10.0.0.0/8", "::ffff:10.0.0.1": "10.0.0.1/32", "2001:DB8::/32": "2001:db8::/32",
	} {
		if got, err := ParsePrefix(" " + s + "\r"); err != nil || got.String() != want {
			t.Errorf("%q: got %v, %v; want %s", s, got, err, want)
		}
	}
	for _, s := range []string{"", "10.0.0.0/33", "10.0.0", "10.0.0.1:80", "lb.example.com", "10.0.0.1,10.0.0.2"} {
		if got, err := ParsePrefix(s); err == nil || !strings.Contains(err.Error(), `"`+s+`"`) {
			t.Errorf("%q: got %v, %v", s, got, err)
		}
	}
}

// Whatever a client sends, the entry that its proxy appends names it.
func FuzzClientCannotChooseItsKey(f *testing.F) {
	for _, seed := range []string{"", "10.0.0.2", `for="`, `for=203.0.113.9;x="\`, "[,"} {
		f.Add(seed, "a,for=203.0.113.9;"+seed)
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
	f.Fuzz(func(t *testing.T, claimed, host string) {
		for header, appended := range map[string]string{DefaultHeader: "192.0.2.1", "Forwarded": `for=192.0.2.1;host="` + quote(host) + `"`} {
			line := claimed + ", " + appended
			if got := resolver(header, "10.0.0.0/8").Resolve("10.0.0.1:9", http.Header{header: {line}}).Key; got != "192.0.2.1" {
				t.Errorf("%s: %s gave %q", header, line, got)
			}
		}
	})
}
