package redisstore

import (
	"context"
	"crypto/tls"
	"errors"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Errors raised inside a script reach us wrapped in text, so they are known by
// their words.
var rejections = []struct{ words, reason string }{
	{"WRONGPASS", "the user name or password is wrong"},
	{"NOAUTH", "it needs a password"},
	{"without any password configured", "it has no password, but one was given"},
	{"NOPERM", "the user lacks a permission"},
	{"user executing the script can't", "the user lacks a permission"},
	{"ACL failure", "the user lacks a permission"},
	{"syntax error", "it is older than Redis 6.2"},
	{"DB index is out of range", "there is no such database"},
	{"cluster support disabled", "it is no cluster: use redis://"},
	{"unknown command", "it cannot run scripts; for a Sentinel use redis+sentinel://"},
	{"certificate required", "it wants a client certificate: add cert= and key="},
}

// misconfigured says what is lastingly wrong, given the result of a probe.
func (s *Store) misconfigured(ctx context.Context, err error) string {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return "its certificate is not trusted; name the authority with ca=FILE (" + err.Error() + ")"
	}
	for _, r := range rejections {
		if err != nil && strings.Contains(err.Error(), r.words) {
			said, _, _ := strings.Cut(err.Error(), ", with args") // which might be a password
			return r.reason + " (" + said + ")"
		}
	}
	if _, moved := redis.IsMovedError(err); s.cluster == nil && (err == nil || moved) {
		ctx, cancel := context.WithTimeout(ctx, checkTimeout)
		defer cancel()
		if moved || s.client.ClusterInfo(ctx).Err() == nil {
			return "it is a node of a cluster: use redis+cluster://"
		}
	}
	return ""
}
