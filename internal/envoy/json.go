package envoy

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/encoding/protojson"
)

// protojson costs more than the decision does. So the usual request and response
// are handled here, and all else, every error included, is left to it.

// maxUsualBody is small, since a key cut from a body keeps all of it in memory.
const maxUsualBody = 2048

func unmarshalJSON(body []byte) (*pb.RateLimitRequest, error) {
	req := new(pb.RateLimitRequest)
	if len(body) <= maxUsualBody && utf8.Valid(body) && (&scanner{string(body)}).request(req) {
		return req, nil
	}
	return req, protojson.Unmarshal(body, req)
}

// scanner reads JSON without escapes. Its methods report false at anything that
// they do not expect.
type scanner struct{ rest string }

func (s *scanner) request(req *pb.RateLimitRequest) bool {
	return s.object(func(name string) bool {
		switch name {
		case "domain":
			return s.text(&req.Domain)
		case "hits_addend", "hitsAddend":
			return req.HitsAddend == 0 && s.positive(&req.HitsAddend)
		case "descriptors":
			return s.list('[', ']', func() bool {
				d := new(common.RateLimitDescriptor)
				req.Descriptors = append(req.Descriptors, d)
				return s.object(func(name string) bool { return name == "entries" && s.entries(d) })
			})
		default:
			return false
		}
	}) && s.skipSpace() == ""
}

func (s *scanner) entries(d *common.RateLimitDescriptor) bool {
	return s.list('[', ']', func() bool {
		e := new(entry)
		d.Entries = append(d.Entries, e)
		return s.object(func(name string) bool {
			return name == "key" && s.text(&e.Key) || name == "value" && s.text(&e.Value)
		})
	})
}

// object calls value at the value of each field, unless that is a repeat.
func (s *scanner) object(value func(name string) bool) bool {
	seen := make([]string, 0, 3)
	return s.list('{', '}', func() bool {
		var name string
		if !s.text(&name) || !s.take(':') || slices.Contains(seen, name) {
			return false
		}
		seen = append(seen, name)
		return value(name)
	})
}

// list reads one item or more.
func (s *scanner) list(open, end byte, item func() bool) bool {
	for ok := s.take(open); ok && item(); ok = s.take(',') {
		if s.take(end) {
			return true
		}
	}
	return false
}

func (s *scanner) text(into *string) (ok bool) {
	if s.take('"') {
		*into, s.rest, ok = strings.Cut(s.rest, `"`)
	}
	return ok && !needsEscape(*into)
}

func (s *scanner) positive(into *uint32) bool {
	text := s.skipSpace()
	s.rest = strings.TrimLeft(text, "0123456789")
	n, err := strconv.ParseUint(text[:len(text)-len(s.rest)], 10, 32)
	*into = uint32(n)
	return err == nil && text[0] != '0'
}

func (s *scanner) take(c byte) bool {
	if s.skipSpace() == "" || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) skipSpace() string {
	for s.rest != "" && (s.rest[0] == ' ' || s.rest[0] == '\n' || s.rest[0] == '\r' || s.rest[0] == '\t') {
		s.rest = s.rest[1:]
	}
	return s.rest
}

func needsEscape(text string) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' {
			return true
		}
	}
	return false
}

// appendJSON writes a response that respond has made.
func appendJSON(b []byte, resp *pb.RateLimitResponse) ([]byte, error) {
	if resp.ResponseHeadersToAdd != nil || resp.DynamicMetadata != nil || slices.ContainsFunc(resp.Statuses, unusual) {
		return protojson.MarshalOptions{}.MarshalAppend(b, resp)
	}
	b = append(append(append(b, `{"overallCode":"`...), codeName(resp.OverallCode)...), `","statuses":[`...)
	for _, status := range resp.Statuses {
		b = append(append(append(b, `{"code":"`...), codeName(status.Code)...), '"')
		if limit := status.CurrentLimit; limit != nil {
			b = append(b, `,"currentLimit":{`...)
			if limit.Name != "" {
				b = append(append(append(b, `"name":"`...), limit.Name...), `",`...)
			}
			b = strconv.AppendUint(append(b, `"requestsPerUnit":`...), uint64(limit.RequestsPerUnit), 10)
			b = append(append(append(b, `,"unit":"`...), pb.RateLimitResponse_RateLimit_Unit_name[int32(limit.Unit)]...), `"}`...)
		}
		if status.LimitRemaining > 0 {
			b = strconv.AppendUint(append(b, `,"limitRemaining":`...), uint64(status.LimitRemaining), 10)
		}
		if reset := status.DurationUntilReset; reset != nil {
			b = append(strconv.AppendInt(append(b, `,"durationUntilReset":"`...), reset.Seconds, 10), `s"`...)
		}
		b = append(b, "},"...)
	}
	return append(b[:len(b)-1], "]}"...), nil
}

func codeName(c pb.RateLimitResponse_Code) string { return pb.RateLimitResponse_Code_name[int32(c)] }

func unusual(status *descriptorStatus) bool {
	limit := status.CurrentLimit
	return limit != nil && (limit.RequestsPerUnit == 0 || limit.Unit == 0 || limit.UnitMultiplier != nil || needsEscape(limit.Name))
}
