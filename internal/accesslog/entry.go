// Package accesslog reads web servers' access logs as one stream of requests
// in time order. It knows the common and combined formats, and the JSON of
// Caddy, Traefik, Envoy and nginx.
package accesslog

import "strings"

// Entry is one logged request. Its strings share memory with the lines around
// it, so clone any that is kept for long.
type Entry struct {
	Time int64  // Unix microseconds
	Peer string // perhaps with a port
	// Method and Target are empty if the client sent no valid request line.
	Method, Target string
	Host           string
	Status         int
	// Headers holds a value, perhaps empty, for each header asked for.
	Headers []string
	// Logged tells what the client did not send from what the log leaves out.
	Logged Fields
}

// Fields is a set of the parts of a request.
type Fields uint64

// The parts that a log may leave out, besides headers.
const (
	Method Fields = 1 << iota
	Path
	Query
	Host
	Status
	firstHeader
)

// MaxHeaders is the most headers that can be asked for.
const MaxHeaders = 56

// Header returns the field of the i-th header asked for.
func Header(i int) Fields { return firstHeader << i }

// setHeader ignores an index below zero, which stands for an unwanted header.
func (e *Entry) setHeader(i int, value string) {
	if i >= 0 {
		e.Headers[i] = undash(value)
		e.Logged |= Header(i)
	}
}

// setRequestLine leaves the method and target empty unless the line has both.
func (e *Entry) setRequestLine(line string) {
	e.Logged |= Method | Path | Query
	method, target, _ := strings.Cut(line, " ")
	if space := strings.LastIndexByte(target, ' '); space >= 0 && strings.HasPrefix(target[space:], " HTTP/") {
		target = target[:space]
	} else if !strings.HasPrefix(target, "/") {
		return
	}
	e.Method, e.Target = method, target
}

// undash reads the dash that servers write for nothing.
func undash(s string) string {
	if s == "-" {
		return ""
	}
	return s
}
