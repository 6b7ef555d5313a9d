package envoy

import (
	"math"
	"strconv"
	"time"

	core "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/door"
)

type descriptorStatus = pb.RateLimitResponse_DescriptorStatus

func code(over bool) pb.RateLimitResponse_Code {
	if over {
		return pb.RateLimitResponse_OVER_LIMIT
	}
	return pb.RateLimitResponse_OK
}

func (s *Service) respond(req *pb.RateLimitRequest, hits []hit, denied bool) *pb.RateLimitResponse {
	resp := &pb.RateLimitResponse{
		OverallCode: code(denied && !s.opts.Shadow),
		Statuses:    make([]*descriptorStatus, len(hits)),
	}
	space := make([]struct {
		status descriptorStatus
		reset  durationpb.Duration
	}, len(hits))
	for i := range hits {
		h, status, reset := &hits[i], &space[i].status, &space[i].reset
		resp.Statuses[i], status.Code = status, code(h.over())
		switch {
		case h.counted():
			// Envoy drops a fraction of a second, and would promise too early a reset.
			reset.Seconds = door.Seconds(s.untilReset(h))
			status.CurrentLimit, status.DurationUntilReset = h.rule.current, reset
			status.LimitRemaining = h.remaining()
		case h.rule != nil:
			status.LimitRemaining = math.MaxUint32
		}
	}
	if s.opts.Headers {
		resp.ResponseHeadersToAdd = headers(hits, resp.Statuses)
	}
	if s.opts.Metadata {
		resp.DynamicMetadata = dynamicMetadata(req, hits)
	}
	return resp
}

func (h *hit) remaining() uint32 {
	switch {
	case h.spent():
		return 0
	case h.unanswered():
		return h.rule.current.GetRequestsPerUnit()
	default:
		return uint32(h.decision.Remaining) // counts and bursts fit
	}
}

// untilReset is the time until a denied hit would pass, or else until its limit
// is whole again. A fixed window ends even if nothing was used.
func (s *Service) untilReset(h *hit) time.Duration {
	switch d, limit := &h.decision, &h.rule.limit; {
	case h.spent() && d.RetryAfter > 0:
		return d.RetryAfter
	case d.ResetAfter > 0 || limit.Algorithm != weir.FixedWindow:
		return d.ResetAfter
	case s.opts.Clock != nil:
		return limit.Per - time.Duration(s.opts.Clock().UnixNano())%limit.Per
	default:
		return limit.Per - time.Duration(time.Now().UnixNano())%limit.Per
	}
}

// headers describes the last ordinary limit that is over, or else the first
// with the least remaining.
func headers(hits []hit, statuses []*descriptorStatus) []*core.HeaderValue {
	var binding *descriptorStatus
	for i, status := range statuses {
		h := &hits[i]
		if h.counted() && (binding == nil || status.LimitRemaining < binding.LimitRemaining || h.over() && !h.rule.quota) {
			binding = status
		}
	}
	if binding == nil {
		return nil
	}
	return []*core.HeaderValue{
		{Key: "RateLimit-Limit", Value: strconv.FormatUint(uint64(binding.CurrentLimit.RequestsPerUnit), 10)},
		{Key: "RateLimit-Remaining", Value: strconv.FormatUint(uint64(binding.LimitRemaining), 10)},
		{Key: "RateLimit-Reset", Value: strconv.FormatInt(binding.DurationUntilReset.Seconds, 10)},
	}
}
