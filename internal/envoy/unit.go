package envoy

import (
	"time"

	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

type unit = pb.RateLimitResponse_RateLimit_Unit

const day = 24 * time.Hour

// units runs from the longest to the shortest. None follows the calendar.
var units = []struct {
	unit   unit
	length time.Duration
}{
	{pb.RateLimitResponse_RateLimit_YEAR, 365 * day},
	{pb.RateLimitResponse_RateLimit_MONTH, 30 * day},
	{pb.RateLimitResponse_RateLimit_WEEK, 7 * day},
	{pb.RateLimitResponse_RateLimit_DAY, day},
	{pb.RateLimitResponse_RateLimit_HOUR, time.Hour},
	{pb.RateLimitResponse_RateLimit_MINUTE, time.Minute},
	{pb.RateLimitResponse_RateLimit_SECOND, time.Second},
}

// lengthOf returns zero for an unknown unit.
func lengthOf(u unit) time.Duration {
	for _, known := range units {
		if known.unit == u {
			return known.length
		}
	}
	return 0
}

// describe spells a limit for responses. A period that is not whole seconds
// has no unit there.
func describe(name string, count uint32, per time.Duration) *pb.RateLimitResponse_RateLimit {
	limit := &pb.RateLimitResponse_RateLimit{Name: name, RequestsPerUnit: count}
	for _, u := range units {
		if per%u.length == 0 {
			limit.Unit = u.unit
			if per > u.length {
				limit.UnitMultiplier = wrapperspb.UInt32(uint32(per / u.length))
			}
			break
		}
	}
	return limit
}
