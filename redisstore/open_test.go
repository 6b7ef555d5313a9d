package redisstore_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/redisstore"
)

func TestBadURLsNameTheCauseAndNoPassword(t *testing.T) {
	for url, want := range map[string]string{
		"127.0.0.1:6379":                  "must begin with",
		"http://:hunter2@h":               "must begin with",
		"redis://:hunter2":                "HOST or HOST:PORT",
		"redis://user:hunter2":            "HOST or HOST:PORT",
		"redis://:hunter2%zz@h":           "%25",
		"redis://:hunter2@a,b":            "several servers",
		"redis://:hunter2@h/x":            "database must be a number",
		"redis://h?password=hunter2":      "parameters can be",
		"redis://:hunter2@h?ca=x":         "need TLS",
		"rediss://:hunter2@h?ca=/no/file": "/no/file",
		"redis+cluster://:hunter2@h/1":    "0 on a cluster",
		"redis+sentinel://:hunter2@h":     "master's name",

		"redis+sentinel://h/m?sentinel_password=x@hunter2": "%40",
	} {
		if _, err := redisstore.Open(url); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func rejected(t *testing.T, s *redisstore.Store, want string) {
	t.Helper()
	err := s.Check(t.Context())
	if !errors.Is(err, redisstore.ErrRejected) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
		t.Errorf("want %q, got %v", want, err)
	}
}

func TestCredentials(t *testing.T) {
	// The permissions are those that docs/redis.md lists.
	acl := strings.Fields(`--user weir on >hunter/2#@ ~weir:* +evalsha +eval +time +mget +set +setrange +unlink +pexpireat
		+rpush +lrange +ltrim +lset +lrem +zadd +zrem +zscore +zrange +zrangebyscore +zremrangebyscore
		--user reader on >hunter3 ~* +@read +@scripting +time --requirepass hunter4`)
	addr := testbed.StartRedis(t, acl...).Addr
	for _, s := range []*redisstore.Store{
		open(t, "redis://weir:hunter/2#@@"+addr, patient),
		open(t, "redis://weir@"+addr, patient, redisstore.WithPassword("hunter/2#@")),
		open(t, "REDIS://:hunter%34@"+addr+"/3", patient),
	} {
		check(t, s.Check(t.Context()))
		equal(t, "the password shows", strings.Contains(s.String(), "hunter"), false)
		for _, limit := range sharedLimits {
			l := newLimiter(t, "l", limit, s)
			d, receipt, err := l.Reserve(t.Context(), "k", 1)
			check(t, err)
			equal(t, "degraded", d.Degraded, false)
			_, err = receipt.Settle(t.Context(), 0)
			check(t, err)
			check(t, l.Reset(t.Context(), "k"))
		}
	}
	rejected(t, open(t, "redis://"+addr, patient), "needs a password")
	rejected(t, open(t, "redis://weir:hunter9@"+addr, patient), "password is wrong")
	rejected(t, open(t, "redis://reader:hunter3@"+addr, patient), "lacks a permission")
	rejected(t, open(t, "redis://:hunter4@"+addr+"/99", patient), "no such database")
}

func TestWrongKindOfServer(t *testing.T) {
	t.Parallel()
	rejected(t, open(t, "redis+cluster://"+testbed.StartRedis(t).Addr, patient), "no cluster")
	for _, node := range testbed.StartCluster(t).Primaries {
		rejected(t, open(t, node.URL(), patient), "redis+cluster://")
	}
}

func TestRedisNotUpYet(t *testing.T) {
	r := testbed.StartRedis(t)
	r.Kill()
	s := open(t, r.URL(), patient)
	if err := s.Check(t.Context()); !errors.Is(err, weir.ErrUnavailable) {
		t.Fatal(err)
	}
	r.Restart(t)
	recovered(t, s)
	equal(t, "admitted", admitted(t, newLimiter(t, "l", quota(1), s), "k", 2, false), 1)
}

func TestTLS(t *testing.T) {
	public, secret, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "redis"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, secret)
	check(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(secret)
	check(t, err)
	cert, key := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	check(t, os.WriteFile(cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), 0o600))
	check(t, os.WriteFile(key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))

	addr := testbed.FreeAddr(t)
	_, port, _ := net.SplitHostPort(addr)
	r := testbed.StartRedis(t, "--tls-port", port, "--tls-cert-file", cert, "--tls-key-file", key, "--tls-ca-cert-file", cert)
	equal(t, "listening", r.Listening(t, addr), true)

	s := open(t, "rediss://"+addr+"?ca="+cert+"&cert="+cert+"&key="+key, patient)
	equal(t, "admitted", admitted(t, newLimiter(t, "l", quota(1), s), "k", 2, false), 1)
	rejected(t, open(t, "rediss://"+addr, patient), "not trusted")
}
