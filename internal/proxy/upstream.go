package proxy

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// ParseUpstream reads an upstream's URL, in which "http://" may be left out.
// Its errors do not repeat the text, which may hold a password.
func ParseUpstream(text string) (*url.URL, error) {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("write an http or https URL such as http://127.0.0.1:3000")
	}
	if _, err := strconv.ParseUint(u.Port(), 10, 16); err != nil && u.Port() != "" {
		return nil, errors.New("the port is above 65535")
	}
	if _, err := strconv.Atoi(u.Host); err == nil {
		return nil, errors.New("a port needs a host: write http://127.0.0.1:" + u.Host)
	}
	if u.User != nil || u.Path != "" && u.Path != "/" || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("give only a scheme, host and port, since requests are passed on as they were sent")
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host}, nil
}

// Loops reports whether upstream is plainly the listener at addr, which would
// then pass each request to itself.
func Loops(upstream *url.URL, addr *net.TCPAddr) bool {
	ip := net.ParseIP(strings.Replace(upstream.Hostname(), "localhost", "127.0.0.1", 1))
	everywhere := addr.IP == nil || addr.IP.IsUnspecified()
	return upstream.Scheme == "http" && cmp.Or(upstream.Port(), "80") == strconv.Itoa(addr.Port) &&
		(everywhere && ip.IsLoopback() || ip != nil && ip.Equal(addr.IP))
}
