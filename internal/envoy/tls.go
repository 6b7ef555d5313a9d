package envoy

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"sync/atomic"
)

// tlsConfig returns nil for plain text.
func (o *GRPCOptions) tlsConfig(log *slog.Logger) (*tls.Config, error) {
	switch {
	case o.ClientSAN != "" && o.ClientCAFile == "":
		return nil, errors.New("gRPC TLS: a client name needs a client CA file")
	case o.CertFile == "" && o.KeyFile == "" && o.ClientCAFile == "":
		return nil, nil
	case o.CertFile == "" || o.KeyFile == "":
		return nil, errors.New("gRPC TLS needs both a certificate file and a key file")
	}
	first, err := o.readTLS()
	if err != nil {
		return nil, err
	}
	var (
		good   atomic.Pointer[tls.Config]
		broken atomic.Bool
	)
	good.Store(first)
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		config, err := o.readTLS()
		if wasBroken := broken.Swap(err != nil); err == nil {
			good.Store(config)
		} else if !wasBroken {
			log.Warn("keeping the last good TLS files", "error", err)
		}
		return good.Load(), nil
	}}, nil
}

func (o *GRPCOptions) readTLS() (*tls.Config, error) {
	cert, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("gRPC TLS: certificate %s with key %s: %w", o.CertFile, o.KeyFile, err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS12}
	if o.ClientCAFile == "" {
		return config, nil
	}
	authorities, err := os.ReadFile(o.ClientCAFile)
	if err != nil {
		return nil, fmt.Errorf("gRPC TLS: client CA: %w", err)
	}
	config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	if !config.ClientCAs.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("gRPC TLS: client CA: %s holds no PEM certificate", o.ClientCAFile)
	}
	if o.ClientSAN != "" {
		config.VerifyConnection = o.verifySAN
	}
	return config, nil
}

func (o *GRPCOptions) verifySAN(state tls.ConnectionState) error {
	cert := state.PeerCertificates[0] // required, and verified by now
	if slices.ContainsFunc(cert.URIs, func(u *url.URL) bool { return u.String() == o.ClientSAN }) {
		return nil
	}
	return cert.VerifyHostname(o.ClientSAN)
}
