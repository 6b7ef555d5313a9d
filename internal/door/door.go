// Package door is what every way into Weir shares once a request's checks are
// known: deciding, the response's headers and body, and settling afterwards.
package door

import (
	"context"
	"net/http"
	"slices"

	"github.com/weir/weir"
)

// Request is an HTTP request's checks.
type Request struct {
	Checks []weir.Check
	// CountStatus gives, for the check at the same index, the only statuses
	// that are charged. A check that has some must be a Reserve. The list may
	// be shorter than Checks.
	CountStatus [][]int
}

// DeniedFunc writes a denial in place of the problem body. The rate limit
// headers are already set.
type DeniedFunc func(http.ResponseWriter, *http.Request, weir.Decision)

// Serve decides the checks, and either passes the request to next or answers
// it. denied may be nil.
func (q Request) Serve(w http.ResponseWriter, r *http.Request, next http.Handler, denied DeniedFunc) {
	if len(q.Checks) == 0 {
		next.ServeHTTP(w, r)
		return
	}
	d, err := weir.AllowAll(r.Context(), q.Checks)
	if err != nil {
		Fail(w, err)
		return
	}
	SetHeaders(w.Header(), q.Checks, d)
	switch {
	case !d.Allowed && denied != nil:
		denied(w, r, d)
	case !d.Allowed:
		Deny(w, http.StatusTooManyRequests, q.Checks, d)
	case q.holdsAny():
		q.serveHolding(w, r, next)
	default:
		next.ServeHTTP(w, r)
	}
}

func (q Request) holdsAny() bool {
	for i := range q.Checks {
		if !q.Checks[i].Receipt.IsZero() {
			return true
		}
	}
	return false
}

func (q Request) serveHolding(w http.ResponseWriter, r *http.Request, next http.Handler) {
	defer HoldLeases(r.Context(), q.Checks)()
	var attempts []attempt
	for i, statuses := range q.CountStatus {
		if c := &q.Checks[i]; len(statuses) > 0 && !c.Receipt.IsZero() && !leased(c) {
			attempts = append(attempts, attempt{c.Receipt, statuses})
		}
	}
	if attempts == nil {
		next.ServeHTTP(w, r)
		return
	}
	sw := &statusWriter{ResponseWriter: w, onStatus: func(status int) {
		if r.Context().Err() != nil {
			status = Abandoned
		}
		for _, a := range attempts {
			// A reservation that cannot be settled stays charged.
			_ = SettleByStatus(context.WithoutCancel(r.Context()), a.receipt, a.statuses, status)
		}
	}}
	defer sw.report(Abandoned) // reached first only by a panic
	next.ServeHTTP(sw, r)
	sw.report(http.StatusOK)
}

type attempt struct {
	receipt  weir.Receipt
	statuses []int
}

// Abandoned is the status of a request that ended without an answer. It is
// always charged, or a guesser could hang up on every slow, wrong guess.
const Abandoned = 499

// SettleByStatus keeps a reservation charged if status is one of counted, and
// refunds it otherwise.
func SettleByStatus(ctx context.Context, receipt weir.Receipt, counted []int, status int) error {
	var actual int64
	if status == Abandoned || slices.Contains(counted, status) {
		actual = receipt.Cost()
	}
	_, err := receipt.Settle(ctx, actual)
	return err
}

func leased(c *weir.Check) bool {
	return !c.Receipt.IsZero() && c.Limiter.Limit().Algorithm == weir.Concurrency
}

// HoldLeases keeps the checks' concurrency leases alive until release is
// called, which gives them back even if ctx has ended.
func HoldLeases(ctx context.Context, checks []weir.Check) (release func()) {
	type lease struct {
		receipt weir.Receipt
		stop    func()
	}
	var leases []lease
	for i := range checks {
		if c := &checks[i]; leased(c) {
			leases = append(leases, lease{c.Receipt, c.Receipt.KeepAlive()})
		}
	}
	return func() {
		for _, l := range leases {
			l.stop()
			_, _ = l.receipt.Settle(context.WithoutCancel(ctx), 0) // failing that, it lapses
		}
	}
}
