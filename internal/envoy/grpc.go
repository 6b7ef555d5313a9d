package envoy

import (
	"context"
	"errors"
	"strings"
	"time"

	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	"github.com/weir/weir/internal/door"
)

// GRPCOptions says who may call the gRPC server. The zero value is plain text,
// open to all.
type GRPCOptions struct {
	// CertFile and KeyFile, in PEM, turn on TLS. All files are read for each new
	// connection, so that renewed ones take effect without a restart.
	CertFile, KeyFile string
	// ClientCAFile demands a client certificate signed by one of its authorities.
	ClientCAFile string
	// ClientSAN demands that this certificate have the DNS name, address or URI.
	ClientSAN string
	// Allow, if set, is asked about each call except health checks, with the
	// peer's host:port and the call's "authorization" metadata.
	Allow func(remoteAddr, authorization string) bool
}

// GRPCServer returns a server with the rate limit service, health checks and
// reflection.
func (s *Service) GRPCServer(o GRPCOptions) (*grpc.Server, error) {
	opts := []grpc.ServerOption{
		// A worker keeps the stack that it has grown, and is held while its call
		// waits for Redis. Calls beyond them get a goroutine each.
		grpc.NumStreamWorkers(256),
		// Fixed windows spare the pings that measure bandwidth.
		grpc.StaticStreamWindowSize(maxRequestBytes),
		grpc.StaticConnWindowSize(4 * maxRequestBytes),
		grpc.MaxRecvMsgSize(maxRequestBytes),
		grpc.MaxHeaderListSize(64 << 10),
		grpc.ConnectionTimeout(10 * time.Second),
		// Old connections move to new replicas in the end, as with upstream.
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionAge: 24 * time.Hour, MaxConnectionAgeGrace: time.Hour}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		grpc.StreamInterceptor(o.guardStream),
	}
	config, err := o.tlsConfig(s.opts.Logger)
	if err != nil {
		return nil, err
	}
	if config != nil {
		opts = append(opts, grpc.Creds(credentials.NewTLS(config)))
	}
	server := grpc.NewServer(opts...)
	pb.RegisterRateLimitServiceServer(server, &grpcService{s, o})
	healthpb.RegisterHealthServer(server, s.health)
	reflection.Register(server)
	return server, nil
}

func (o *GRPCOptions) guard(ctx context.Context) error {
	if o.Allow == nil {
		return nil
	}
	var remoteAddr, authorization string
	if p, ok := peer.FromContext(ctx); ok {
		remoteAddr = p.Addr.String()
	}
	if values := metadata.ValueFromIncomingContext(ctx, "authorization"); len(values) > 0 {
		authorization = values[0]
	}
	if !o.Allow(remoteAddr, authorization) {
		return status.Error(codes.Unauthenticated, `send the token in the "authorization" metadata, as "Bearer TOKEN"`)
	}
	return nil
}

func (o *GRPCOptions) guardStream(srv any, stream grpc.ServerStream, info *grpc.StreamServerInfo, next grpc.StreamHandler) error {
	if !strings.HasPrefix(info.FullMethod, "/"+healthpb.Health_ServiceDesc.ServiceName+"/") {
		if err := o.guard(stream.Context()); err != nil {
			return err
		}
	}
	return next(srv, stream)
}

type grpcService struct {
	service *Service
	access  GRPCOptions
}

func (g *grpcService) ShouldRateLimit(ctx context.Context, req *pb.RateLimitRequest) (*pb.RateLimitResponse, error) {
	if err := g.access.guard(ctx); err != nil {
		return nil, err
	}
	resp, err := g.service.decide(ctx, req)
	if err == nil {
		return resp, nil
	}
	if _, ok := errors.AsType[*door.RequestError](err); ok {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	if ctx.Err() != nil {
		return nil, status.FromContextError(ctx.Err()).Err()
	}
	return nil, status.Error(codes.Unavailable, "the rate limiter cannot decide at the moment")
}
