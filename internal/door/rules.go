package door

import (
	"net/http"

	"github.com/weir/weir"
)

// Rules are limits that Go code set up for requests of type R. They are the
// part of httplimit and grpclimit that does not depend on the protocol.
type Rules[R any] struct {
	// Address returns the key of the client's address.
	Address func(R) string
	// Skip exempts the requests that any of them matches.
	Skip []func(R) bool

	list []*Rule[R]
}

// Rule is one limiter, and how a request is put to it. All else is optional.
type Rule[R any] struct {
	Limiter *weir.Limiter
	// Key is nil to key by address, and returns "" if the request has no value.
	Key         func(R) (string, error)
	When        func(R) bool
	Cost        func(R) int64
	Limit       func(R) weir.Limit
	CountStatus []int
	Shadow      bool
}

// Add appends a rule, for the caller to fill in.
func (s *Rules[R]) Add(limiter *weir.Limiter) *Rule[R] {
	if limiter == nil {
		panic("weir: the middleware's limiter is nil")
	}
	rule := &Rule[R]{Limiter: limiter}
	s.list = append(s.list, rule)
	return rule
}

// Append adds the checks that apply to r. An error is a *RequestError.
func (s *Rules[R]) Append(q Request, r R) (Request, error) {
	for _, skip := range s.Skip {
		if skip(r) {
			return q, nil
		}
	}
	for _, rule := range s.list {
		if rule.When != nil && !rule.When(r) {
			continue
		}
		last := len(q.Checks)
		q.Checks = append(q.Checks, weir.Check{})
		switch err := s.fill(&q.Checks[last], rule, r); {
		case err == nil:
			q.CountStatus = append(q.CountStatus, rule.CountStatus)
		case rule.Shadow:
			q.Checks = q.Checks[:last]
		default:
			return q, err
		}
	}
	return q, nil
}

func (s *Rules[R]) fill(c *weir.Check, rule *Rule[R], r R) (err error) {
	c.Limiter, c.Shadow, c.Reserve = rule.Limiter, rule.Shadow, len(rule.CountStatus) > 0
	if rule.Key == nil {
		c.Key = s.Address(r)
	} else if c.Key, err = rule.Key(r); err != nil {
		return err
	} else if c.Key == "" {
		c.Key = AddressKey(s.Address(r))
	}
	if rule.Cost != nil {
		if c.Cost = rule.Cost(r); c.Cost < 0 {
			return &RequestError{http.StatusBadRequest, "The cost of this request is negative or unknown."}
		}
		c.Free = c.Cost == 0
	}
	if rule.Limit != nil {
		if c.Limiter, err = rule.Limiter.With(rule.Limit(r)); err != nil {
			return &RequestError{http.StatusInternalServerError, err.Error()}
		}
	}
	return nil
}
