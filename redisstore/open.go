package redisstore

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Open returns a store with its own connections, which it makes when they are
// first needed. The URL chooses the kind of server:
//
//	redis://[USER[:PASSWORD]@]HOST[:PORT][/DB]
//	redis+sentinel://[USER[:PASSWORD]@]HOST[:PORT][,HOST…]/MASTER[/DB]
//	redis+cluster://[USER[:PASSWORD]@]HOST[:PORT][,HOST…]
//
// With rediss in place of redis the connections use TLS, and the parameters
// ca, cert and key may name PEM files. Sentinels that need credentials of
// their own get sentinel_username and sentinel_password.
//
// No error or log line holds a password.
func Open(rawURL string, opts ...Option) (*Store, error) {
	cfg := configure(opts)
	t, err := parseTarget(strings.TrimSpace(rawURL))
	if err != nil {
		return nil, fmt.Errorf("redis URL: %w", err)
	}
	o := &t.options
	if cfg.password != "" {
		o.Password = cfg.password
	}
	// The store has its own answer to failures, and wants them quickly.
	o.ContextTimeoutEnabled, o.MaxRetries, o.DialerRetries = true, -1, 1
	client := redis.NewUniversalClient(o)
	s := New(client, opts...)
	s.label, s.owned = t.label, client
	return s, nil
}

type target struct {
	options redis.UniversalOptions
	label   string
}

// parseTarget takes the URL apart by hand. net/url accepts no list of hosts,
// would find a host inside a password that holds a slash, and quotes its input
// in errors. No message here quotes any of it.
func parseTarget(raw string) (*target, error) {
	scheme, rest, _ := strings.Cut(raw, "://")
	scheme = strings.ToLower(scheme)
	transport, kind, _ := strings.Cut(scheme, "+")
	if transport != "redis" && transport != "rediss" || kind != "" && kind != "sentinel" && kind != "cluster" {
		return nil, errors.New("it must begin with redis://, redis+sentinel:// or redis+cluster://, or rediss for TLS")
	}
	t := &target{}
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		if err := t.setCredentials(rest[:at]); err != nil {
			return nil, err
		}
		rest = rest[at+1:]
	}
	rest, query, _ := strings.Cut(rest, "?")
	hosts, path, _ := strings.Cut(rest, "/")
	t.label = scheme + "://" + rest
	err := t.setHosts(hosts, kind)
	if err == nil {
		err = t.setPath(strings.Trim(path, "/"), kind)
	}
	if err == nil {
		err = t.setParameters(query, transport == "rediss")
	}
	return t, err
}

func (t *target) setCredentials(userinfo string) error {
	user, password, _ := strings.Cut(userinfo, ":")
	var userErr, passwordErr error
	t.options.Username, userErr = url.PathUnescape(user)
	t.options.Password, passwordErr = url.PathUnescape(password)
	if userErr != nil || passwordErr != nil || strings.Contains(userinfo, "sentinel_") {
		return errors.New("in a user name or password, write % as %25, and in a parameter @ as %40")
	}
	return nil
}

func (t *target) setHosts(hosts, kind string) error {
	for host := range strings.SplitSeq(hosts, ",") {
		name, port, err := net.SplitHostPort(host)
		if err != nil {
			if name, port = strings.Trim(host, "[]"), "6379"; kind == "sentinel" {
				port = "26379"
			}
		}
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || name == "" {
			return errors.New("each server must be HOST or HOST:PORT, such as 127.0.0.1:6379")
		}
		t.options.Addrs = append(t.options.Addrs, net.JoinHostPort(name, port))
	}
	if kind == "" && len(t.options.Addrs) > 1 {
		return errors.New("several servers need redis+sentinel:// or redis+cluster://")
	}
	t.options.IsClusterMode = kind == "cluster"
	return nil
}

func (t *target) setPath(db, kind string) error {
	if kind == "sentinel" {
		if t.options.MasterName, db, _ = strings.Cut(db, "/"); t.options.MasterName == "" {
			return errors.New("the master's name is missing, as in redis+sentinel://127.0.0.1:26379/mymaster")
		}
	}
	if db == "" {
		return nil
	}
	n, err := strconv.ParseUint(db, 10, 31)
	if err != nil || kind == "cluster" && n != 0 {
		return errors.New("the database must be a number, and 0 on a cluster")
	}
	t.options.DB = int(n)
	return nil
}

func (t *target) setParameters(query string, secure bool) error {
	q, err := url.ParseQuery(query)
	take := func(name string) string {
		defer q.Del(name)
		return q.Get(name)
	}
	t.options.SentinelUsername, t.options.SentinelPassword = take("sentinel_username"), take("sentinel_password")
	ca, cert, key := take("ca"), take("cert"), take("key")
	switch {
	case err != nil || len(q) > 0:
		return errors.New("its parameters can be ca, cert, key, sentinel_username and sentinel_password")
	case secure:
		t.options.TLSConfig, err = tlsConfig(ca, cert, key)
	case ca+cert+key != "":
		return errors.New("ca, cert and key need TLS: write rediss in place of redis")
	}
	return err
}

func tlsConfig(ca, cert, key string) (*tls.Config, error) {
	c := &tls.Config{MinVersion: tls.VersionTLS12}
	if ca != "" {
		pem, err := os.ReadFile(ca)
		if err != nil {
			return nil, fmt.Errorf("ca: %w", err)
		}
		if c.RootCAs = x509.NewCertPool(); !c.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("ca: %s holds no PEM certificate", ca)
		}
	}
	if cert != "" || key != "" {
		pair, err := tls.LoadX509KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("cert and key: %w", err)
		}
		c.Certificates = []tls.Certificate{pair}
	}
	return c, nil
}
