// Package weir limits how often, or how many at once, each key may do
// something.
//
// A [Limiter] applies one [Limit] to any number of keys, such as user IDs or
// addresses. Each call is answered with a [Decision]: allowed or not, what
// remains, and exactly when a denied call would pass.
//
//	perUser, err := weir.New("per-user", weir.Limit{Count: 10, Per: time.Second})
//	...
//	d, err := perUser.Allow(ctx, "alice")
//
// [AllowAll] checks several limits as one. [Limiter.Reserve] takes a cost that
// is known only later, and [Limiter.Wait] blocks until there is room.
//
// State lives in a [Store]: this process's memory unless [WithStore] names
// another, such as package redisstore's. Every store gives the same answers:
//
//   - Verdicts equal those of rational arithmetic on a clock of microseconds.
//   - A denial spends nothing, in any limit checked with it.
//   - A clock that steps back, or races between goroutines, adds no tokens.
//   - Different keys and limiter names never share state, whatever they hold.
//
// An error means that no decision was made. The Decision then denies.
package weir
