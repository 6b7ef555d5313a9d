package envoy

import (
	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/types/known/structpb"
)

// dynamicMetadata repeats the request for Envoy's later filters and logs, and
// adds the metadata of the rules that were not over.
func dynamicMetadata(req *pb.RateLimitRequest, hits []hit) *structpb.Struct {
	var descriptors []any
	passed := map[string]any{}
	for i, d := range req.GetDescriptors() {
		var entries []any
		for _, e := range d.GetEntries() {
			entries = append(entries, e.GetKey()+"="+e.GetValue())
		}
		fields := map[string]any{"entries": entries}
		if d.GetLimit() != nil {
			fields["limit"] = d.GetLimit().String()
		}
		if d.GetHitsAddend() != nil {
			fields["hitsAddend"] = d.GetHitsAddend().GetValue()
		}
		descriptors = append(descriptors, fields)
		if h := &hits[i]; h.counted() && !h.over() {
			merge(passed, h.rule.metadata)
		}
	}
	fields := map[string]any{"domain": req.GetDomain(), "descriptors": descriptors}
	if req.GetHitsAddend() != 0 {
		fields["hitsAddend"] = req.GetHitsAddend()
	}
	if len(passed) > 0 {
		fields["metadata"] = passed
	}
	result, _ := structpb.NewStruct(fields) // decoding and loading have checked every value
	return result
}

// merge adds what into lacks, at every depth, and shares no map with from.
func merge(into, from map[string]any) {
	for name, value := range from {
		inner, nested := value.(map[string]any)
		if _, taken := into[name]; !taken {
			if into[name] = value; nested {
				into[name] = map[string]any{}
			}
		}
		if target, ok := into[name].(map[string]any); ok {
			merge(target, inner)
		}
	}
}
