package grpclimit

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/protoadapt"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/door"
)

// pushback tells a client's retry policy how many milliseconds to wait. A
// negative number means not to retry.
const pushback = "grpc-retry-pushback-ms"

// trailers describes decided checks. They are not headers, because a gRPC client
// never retries a call whose headers have arrived.
func trailers(checks []weir.Check, d weir.Decision) metadata.MD {
	h := http.Header{}
	door.SetHeaders(h, checks, d)
	md := make(metadata.MD, len(h)+1)
	for name, values := range h {
		md.Set(name, values...)
	}
	if d.Impossible {
		md.Set(pushback, "-1")
	} else if !d.Allowed {
		md.Set(pushback, strconv.FormatInt((d.RetryAfter+time.Millisecond-1).Milliseconds(), 10))
	}
	return md
}

func denial(checks []weir.Check, d weir.Decision) error {
	var details []protoadapt.MessageV1
	if !d.Impossible {
		details = append(details, &errdetails.RetryInfo{RetryDelay: durationpb.New(d.RetryAfter)})
	}
	quota := &errdetails.QuotaFailure{}
	for i := range checks {
		if c := &checks[i]; door.Violated(c) {
			quota.Violations = append(quota.Violations, &errdetails.QuotaFailure_Violation{Subject: c.Limiter.Name()})
		}
	}
	s := status.New(codes.ResourceExhausted, string(door.AppendAdvice([]byte("Too many requests. "), d)))
	// A name that is not UTF-8 cannot be sent, and the denial stands without it.
	if detailed, err := s.WithDetails(append(details, quota)...); err == nil {
		s = detailed
	}
	return s.Err()
}

// failure is the answer to a call on which no decision could be made.
func failure(ctx context.Context, err error) error {
	switch bad, ok := errors.AsType[*door.RequestError](err); {
	case ok && bad.Status == http.StatusBadRequest:
		return status.Error(codes.InvalidArgument, bad.Detail)
	case ok:
		return status.Error(codes.Internal, bad.Detail)
	case ctx.Err() != nil:
		return status.FromContextError(ctx.Err()).Err()
	default:
		return status.Error(codes.Unavailable, door.Undecided)
	}
}
