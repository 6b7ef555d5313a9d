// Package grpclimit is gRPC server interceptors for Weir's limiters.
//
//	grpc.NewServer(
//		grpc.ChainUnaryInterceptor(grpclimit.UnaryServerInterceptor(limiter)),
//		grpc.ChainStreamInterceptor(grpclimit.StreamServerInterceptor(limiter)))
//
// limits each client address. Options choose another key, and add more limits
// to be checked all or nothing.
//
// A denial is ResourceExhausted, with RetryInfo and QuotaFailure details. If the
// store can make no decision the code is Unavailable. The trailers of a limited
// call hold the fields that package httplimit sends as headers. The lease of a
// concurrency limit is held until the handler returns or panics.
package grpclimit

import (
	"cmp"
	"context"
	"net/http"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/clientip"
	"github.com/weir/weir/internal/door"
)

// Call is what options know of a call.
type Call struct {
	// Context holds the peer, the metadata and what earlier interceptors added.
	Context context.Context
	// Method is the full name, such as "/shop.Orders/Create".
	Method string
	// Request is the message of a unary call, and nil for a stream.
	Request any
}

// UnaryServerInterceptor applies limiter to each unary call.
func UnaryServerInterceptor(limiter *weir.Limiter, opts ...Option) grpc.UnaryServerInterceptor {
	in := newInterceptor(limiter, opts)
	return func(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
		release, err := in.admit(Call{ctx, info.FullMethod, req})
		if err != nil {
			return nil, err
		}
		defer release()
		return handler(ctx, req)
	}
}

// StreamServerInterceptor applies limiter to the opening of each stream, however
// many messages follow. To pace those, call [weir.Limiter.Wait] in the handler.
func StreamServerInterceptor(limiter *weir.Limiter, opts ...Option) grpc.StreamServerInterceptor {
	in := newInterceptor(limiter, opts)
	return func(srv any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		release, err := in.admit(Call{Context: stream.Context(), Method: info.FullMethod})
		if err != nil {
			return err
		}
		defer release()
		return handler(srv, stream)
	}
}

type interceptor struct {
	rules   door.Rules[Call]
	clients clientip.Resolver
}

type rule = door.Rule[Call]

func newInterceptor(limiter *weir.Limiter, opts []Option) *interceptor {
	in := &interceptor{clients: clientip.Resolver{Setting: "grpclimit.TrustedProxies"}}
	in.rules.Address = in.address
	in.add(limiter, opts)
	return in
}

func (in *interceptor) add(limiter *weir.Limiter, opts []Option) {
	l := in.rules.Add(limiter)
	for _, opt := range opts {
		opt(in, l)
	}
}

// admit decides a call. If it may go ahead, release gives back its leases.
func (in *interceptor) admit(c Call) (release func(), err error) {
	var (
		checks   [4]weir.Check
		statuses [4][]int
	)
	q, err := in.rules.Append(door.Request{Checks: checks[:0], CountStatus: statuses[:0]}, c)
	if err != nil {
		return nil, failure(c.Context, err)
	}
	if len(q.Checks) == 0 {
		return func() {}, nil
	}
	d, err := weir.AllowAll(c.Context, q.Checks)
	if err != nil {
		return nil, failure(c.Context, err)
	}
	// This fails only outside a server, where nobody could read them.
	_ = grpc.SetTrailer(c.Context, trailers(q.Checks, d))
	if !d.Allowed {
		return nil, denial(q.Checks, d)
	}
	return door.HoldLeases(c.Context, q.Checks), nil
}

func (in *interceptor) address(c Call) string {
	var addr string
	if p, ok := peer.FromContext(c.Context); ok && p.Addr != nil {
		addr = p.Addr.String()
	}
	name := cmp.Or(in.clients.Header, clientip.DefaultHeader)
	return in.clients.ResolveKey(addr, http.Header{name: metadata.ValueFromIncomingContext(c.Context, name)})
}
