package envoy

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync"

	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/weir/weir/internal/door"
)

var (
	buffers  = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	jsonType = []string{"application/json"}
)

// ServeJSON is upstream's POST /json: a request and its response in protojson,
// with status 200, or 429 if the request is over its limits.
func (s *Service) ServeJSON(w http.ResponseWriter, r *http.Request) {
	buf := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buf)
	var req pb.RateLimitRequest
	if err := readJSON(buf, http.MaxBytesReader(w, r.Body, maxRequestBytes), &req); err != nil {
		door.Fail(w, s.metrics.failed(err))
		return
	}
	resp, err := s.decide(r.Context(), &req)
	var body []byte
	if err == nil {
		body, err = protojson.MarshalOptions{}.MarshalAppend(buf.Bytes()[:0], resp)
	}
	if err != nil {
		door.Fail(w, err)
		return
	}
	w.Header()["Content-Type"] = jsonType
	if resp.GetOverallCode() == pb.RateLimitResponse_OVER_LIMIT {
		w.WriteHeader(http.StatusTooManyRequests)
	}
	_, _ = w.Write(body) // nobody is left to tell if the client has gone
}

func readJSON(buf *bytes.Buffer, body io.Reader, req *pb.RateLimitRequest) error {
	buf.Reset()
	_, err := buf.ReadFrom(body)
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &door.RequestError{Status: http.StatusRequestEntityTooLarge, Detail: "the body is larger than 1 MiB"}
	}
	if err == nil {
		err = protojson.Unmarshal(buf.Bytes(), req)
	}
	if err != nil {
		// This may quote the body, but goes only to whoever sent it.
		return invalid("the body is not a RateLimitRequest in JSON: " + err.Error())
	}
	return nil
}

// ServeHealth is upstream's /healthcheck: 200 until [Service.Drain], then 500.
// A store that is down does not change it, since limiting goes on.
func (s *Service) ServeHealth(w http.ResponseWriter, _ *http.Request) {
	if s.draining.Load() {
		http.Error(w, "draining", http.StatusInternalServerError)
		return
	}
	_, _ = io.WriteString(w, "OK")
}
