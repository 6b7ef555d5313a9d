package envoy

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/redisstore"
)

func (f *fixture) listen(o GRPCOptions) (addr string) {
	server, err := f.GRPCServer(o)
	must(f, err)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(f, err)
	go func() { _ = server.Serve(l) }()
	f.Cleanup(server.Stop)
	return l.Addr().String()
}

func (f *fixture) dial(addr string, creds credentials.TransportCredentials) *grpc.ClientConn {
	conn, err := grpc.NewClient(addr, grpc.WithTransportCredentials(creds))
	must(f, err)
	f.Cleanup(func() { _ = conn.Close() })
	return conn
}

func ask(ctx context.Context, conn *grpc.ClientConn, req *pb.RateLimitRequest) string {
	resp, err := pb.NewRateLimitServiceClient(conn).ShouldRateLimit(ctx, req)
	if err != nil {
		return status.Code(err).String()
	}
	return summary(resp)
}

func TestGRPC(t *testing.T) {
	redis := testbed.StartRedis(t)
	f := newFixture(t, Options{Store: redisStore(t, redis, redisstore.WithFallback(redisstore.Deny))}, groupAndRoute)
	conn := f.dial(f.listen(GRPCOptions{Allow: func(remoteAddr, authorization string) bool {
		return strings.HasPrefix(remoteAddr, "127.0.0.1:") && authorization == "Bearer t"
	}}), insecure.NewCredentials())
	stranger, friend := t.Context(), metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer t")
	expect := func(ctx context.Context, req *pb.RateLimitRequest, want string) {
		t.Helper()
		if got := ask(ctx, conn, req); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	expect(stranger, request("route=r"), "Unauthenticated")
	expect(friend, request("route=r; a=b"), "OK 2/3 -")
	expect(friend, &pb.RateLimitRequest{Domain: "d"}, "InvalidArgument")
	expect(friend, request("route="+strings.Repeat("x", maxRequestBytes)), "ResourceExhausted")

	for ctx, want := range map[context.Context]codes.Code{stranger: codes.Unauthenticated, friend: codes.OK} {
		stream, err := reflectionpb.NewServerReflectionClient(conn).ServerReflectionInfo(ctx)
		must(t, err)
		_ = stream.Send(&reflectionpb.ServerReflectionRequest{MessageRequest: &reflectionpb.ServerReflectionRequest_ListServices{}})
		if list, err := stream.Recv(); status.Code(err) != want || err == nil && !strings.Contains(list.String(), "v3.RateLimitService") {
			t.Errorf("reflection: %v, %v", list, err)
		}
	}

	redis.Kill()
	expect(friend, request("route=r"), "Unavailable")
	for _, name := range []string{"", "ratelimit", "envoy.service.ratelimit.v3.RateLimitService"} {
		if got, err := healthpb.NewHealthClient(conn).Check(stranger, &healthpb.HealthCheckRequest{Service: name}); got.GetStatus() != healthpb.HealthCheckResponse_SERVING {
			t.Errorf("health of %q: %v, %v", name, got, err)
		}
	}
	f.Drain()
	watch, err := healthpb.NewHealthClient(conn).Watch(stranger, &healthpb.HealthCheckRequest{Service: "ratelimit"})
	must(t, err)
	if got, err := watch.Recv(); got.GetStatus() != healthpb.HealthCheckResponse_NOT_SERVING {
		t.Errorf("health while draining: %v, %v", got, err)
	}
}

// issue makes a certificate for a name or URI. Without an issuer it is an authority's.
func issue(t *testing.T, issuer *tls.Certificate, name string) *tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour), IsCA: issuer == nil, BasicConstraintsValid: true}
	if u, _ := url.Parse(name); u.Scheme != "" {
		template.URIs = []*url.URL{u}
	} else {
		template.DNSNames = []string{name}
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	must(t, err)
	leaf, err := x509.ParseCertificate(der)
	must(t, err)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

// save writes a certificate and its key into one file.
func save(t *testing.T, path string, c *tls.Certificate) string {
	key, err := x509.MarshalPKCS8PrivateKey(c.PrivateKey)
	must(t, err)
	return write(t, path, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Leaf.Raw}))+
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}

func TestTLS(t *testing.T) {
	f, dir := newFixture(t, Options{}, groupAndRoute), t.TempDir()
	ca, otherCA := issue(t, nil, "ca"), issue(t, nil, "other")
	caFile, cert := save(t, dir+"/ca.pem", ca), save(t, dir+"/weir.pem", issue(t, ca, "weir"))
	expect := func(want bool, addr, serverName string, client *tls.Certificate) {
		t.Helper()
		config := &tls.Config{ServerName: serverName, RootCAs: x509.NewCertPool()}
		config.RootCAs.AddCert(ca.Leaf)
		if client != nil {
			config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return client, nil }
		}
		if got := ask(t.Context(), f.dial(addr, credentials.NewTLS(config)), request("a=b")); (got == "OK -") != want {
			t.Errorf("got %s", got)
		}
	}
	for _, name := range []string{"envoy.example", "spiffe://example/envoy"} {
		mutual := f.listen(GRPCOptions{CertFile: cert, KeyFile: cert, ClientCAFile: caFile, ClientSAN: name})
		expect(true, mutual, "weir", issue(t, ca, name))
		expect(false, mutual, "weir", issue(t, ca, name+"2"))
		expect(false, mutual, "weir", issue(t, otherCA, name))
		expect(false, mutual, "weir", nil)
	}

	addr := f.listen(GRPCOptions{CertFile: cert, KeyFile: cert})
	expect(true, addr, "weir", nil)
	if got := ask(t.Context(), f.dial(addr, insecure.NewCredentials()), request("a=b")); got != "Unavailable" {
		t.Errorf("in plain text: %s", got)
	}
	save(t, cert, issue(t, ca, "renewed"))
	expect(true, addr, "renewed", nil)
	write(t, cert, "half written")
	expect(true, addr, "renewed", nil)

	for want, o := range map[string]GRPCOptions{
		"both a certificate":  {CertFile: caFile},
		"and a key file":      {ClientCAFile: caFile},
		"needs a client CA":   {CertFile: caFile, KeyFile: caFile, ClientSAN: "x"},
		"certificate " + cert: {CertFile: cert, KeyFile: cert},
		"holds no PEM":        {CertFile: caFile, KeyFile: caFile, ClientCAFile: cert},
	} {
		if _, err := f.GRPCServer(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
