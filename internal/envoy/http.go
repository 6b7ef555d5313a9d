package envoy

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync"

	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"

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
	req, err := readRequest(buf, http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil {
		door.Fail(w, s.metrics.failed(err))
		return
	}
	resp, err := s.decide(r.Context(), req)
	var body []byte
	if err == nil {
		body, err = appendJSON(buf.Bytes()[:0], resp)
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

func readRequest(buf *bytes.Buffer, body io.Reader) (req *pb.RateLimitRequest, err error) {
	buf.Reset()
	if _, err = buf.ReadFrom(body); err == nil {
		req, err = unmarshalJSON(buf.Bytes())
	}
	if err == nil {
		return req, nil
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, &door.RequestError{Status: http.StatusRequestEntityTooLarge, Detail: "the body is larger than 1 MiB"}
	}
	// This may quote the body, but goes only to whoever sent it.
	return nil, invalid("the body is not a RateLimitRequest in JSON: " + err.Error())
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
