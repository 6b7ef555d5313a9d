// Package admin is the protocol of the key routes, and a client for them.
package admin

// The routes, both POST. Keys travel in the body, since they may be secrets
// and URLs get logged.
const (
	PeekPath  = "/v1/keys/peek"
	ResetPath = "/v1/keys/reset"
)

// Question names a key of a rule, by Key or by Ref.
type Question struct {
	Rule string `json:"rule"`
	// Key is as a person would type it: an address, an API key or a stored form.
	Key string `json:"key,omitempty"`
	// Ref is the stored form exactly, whatever bytes it holds.
	Ref []byte `json:"ref,omitzero"`
}

// Answer is a key's state. After a reset, it is the state that was cleared.
type Answer struct {
	Rule   string `json:"rule"`
	Key    string `json:"key"` // as stored, so masked if it is a secret
	Ref    []byte `json:"ref"`
	Shadow bool   `json:"shadow"`
	// InUse says that the key differs from one that was never seen.
	InUse bool `json:"in_use"`
	// Limits has the rule's usual limit first, then one for each plan.
	Limits []State `json:"limits"`
	// AlsoOver names, after a reset, other rules whose limit the key is still over.
	AlsoOver []string `json:"also_over,omitempty"`
}

// State is how a key stands under one limit. Times are in seconds.
type State struct {
	Plan       string  `json:"plan,omitempty"`
	Override   bool    `json:"override,omitempty"` // the limit is this key's alone
	Limit      string  `json:"limit"`
	Unlimited  bool    `json:"unlimited,omitempty"` // Capacity and Remaining are then zero
	Capacity   int64   `json:"capacity"`
	Remaining  int64   `json:"remaining"`
	Allowed    bool    `json:"allowed"`
	LockedOut  bool    `json:"locked_out"`
	Degraded   bool    `json:"degraded"`
	RetryAfter float64 `json:"retry_after"`
	ResetAfter float64 `json:"reset_after"`
}
