package envoy

import (
	"bytes"
	"encoding/json"
	"testing"

	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

const usualBody = ` {"domain": "d", "hits_addend": 20,` + "\r\n\t" + `"descriptors": [` + routeJSON + `, {"entries": [{"key": "é"}, {"value": "", "key": "b"}]}]} `

func FuzzRequestsReadAsByProtojson(f *testing.F) {
	for _, body := range []string{
		usualBody, usualBody + "x", `{}`, `{"domain":"d",}`, `{"domain":"d","domain":"e"}`, `{"domain":"a\"b\u00e9"}`, "{\"domain\":\"\xff\"}", "{\"domain\":\"\n\"}",
		`{"domain":null}`, `{"hitsAddend":1,"hits_addend":2}`, `{"hitsAddend":0,"hits_addend":2}`, `{"hitsAddend":01}`, `{"hitsAddend":1e2}`,
		`{"hitsAddend":4294967296}`, `{"hitsAddend":"3"}`, `{"hitsAddend":`, `{"descriptors":[]}`, `{"descriptors":[` + routeJSON + `,]}`,
		`{"descriptors":[{"entries":[{"key":"a"}],"hitsAddend":0}]}`, `{"descriptors":[{"entries":[{"key":"a","key":"b"}]}]}`,
	} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var want pb.RateLimitRequest
		wantErr := protojson.Unmarshal(body, &want)
		if got, err := unmarshalJSON(body); (err == nil) != (wantErr == nil) || err == nil && !proto.Equal(got, &want) {
			t.Fatalf("got %v, %v; want %v, %v", got, err, &want, wantErr)
		}
	})
}

func TestTheUsualBodyNeedsNoProtojson(t *testing.T) {
	if !(&scanner{usualBody}).request(new(pb.RateLimitRequest)) {
		t.Error("the scanner gave up")
	}
}

func TestResponsesWrittenAsByProtojson(t *testing.T) {
	const odd = `
- {key: named, rate_limit: {name: é, unit: week, requests_per_unit: 4294967295}}
- {key: quoted, rate_limit: {name: 'a"b', unit: day, requests_per_unit: 1}}
- {key: shut, rate_limit: {unit: day, requests_per_unit: 0}}
- {key: long, rate_limit: {period: 5m, requests_per_unit: 1}}
- {key: short, rate_limit: {period: 5ms, requests_per_unit: 1}}
- {key: bucket, rate_limit: {algorithm: token_bucket, unit: day, requests_per_unit: 1}}
- {key: free, rate_limit: {unlimited: true}}
`
	for _, opts := range []Options{{}, {Headers: true}, {Metadata: true}} {
		f := newFixture(t, opts, groupAndRoute+odd)
		for _, text := range []string{"route=r +3; named; free; unlisted; bucket +0", "route=r", "quoted", "shut", "long", "short"} {
			resp, err := f.decide(t.Context(), request(text))
			must(t, err)
			written, err := appendJSON(nil, resp)
			must(t, err)
			reference, err := protojson.Marshal(resp)
			must(t, err)
			var got, want bytes.Buffer
			must(t, json.Compact(&got, written))
			must(t, json.Compact(&want, reference))
			if got.String() != want.String() {
				t.Errorf("got  %s\nwant %s", &got, &want)
			}
		}
	}
}
