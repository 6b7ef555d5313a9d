package weir

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"sync"
	"time"

	"github.com/weir/weir/internal/algo"
	"github.com/weir/weir/internal/txn"
)

// Reserve is AllowN for a cost that is only an estimate, or for a lease on a
// concurrency limit. If it is allowed, settle the receipt when the work is done.
func (l *Limiter) Reserve(ctx context.Context, key string, cost int64) (Decision, Receipt, error) {
	checks := [1]Check{{Limiter: l, Key: key, Cost: cost, Free: cost == 0, Reserve: true}}
	d, err := AllowAll(ctx, checks[:])
	return d, checks[0].Receipt, err
}

// Receipt stands for a reservation or a lease. It can be settled once, within
// 15 minutes (for a lease, within the limit's Per) of being made or renewed.
// After that a reservation stays charged, and a lease is released.
//
// The zero Receipt stands for nothing, and its methods do nothing.
type Receipt struct {
	bound *binding
	key   string
	hold  algo.Hold
}

// IsZero reports whether nothing was reserved.
func (r Receipt) IsZero() bool { return r.bound == nil }

// Cost returns what was reserved.
func (r Receipt) Cost() int64 { return r.hold.Cost }

// Settle corrects the reservation to its actual cost, or releases the lease.
// More than was reserved is charged now, into debt if need be. Less is refunded
// to the window that it was taken from, as far as that still counts.
//
// It reports false if the receipt was already settled or has expired, so it is
// safe to try again after an error.
func (r Receipt) Settle(ctx context.Context, actual int64) (bool, error) {
	return r.do(ctx, txn.Settle, actual)
}

// Renew restarts the receipt's life, and reports false if that has ended.
func (r Receipt) Renew(ctx context.Context) (bool, error) { return r.do(ctx, txn.Renew, 0) }

func (r Receipt) do(ctx context.Context, op txn.Op, cost int64) (bool, error) {
	if r.IsZero() {
		return false, nil
	}
	e, err := r.bound.do(ctx, op, r.key, cost, r.hold)
	return e.Applied, err
}

// KeepAlive renews the receipt in the background until stop is called.
func (r Receipt) KeepAlive() (stop func()) {
	if r.IsZero() {
		return func() {}
	}
	var (
		mu    sync.Mutex
		timer *time.Timer
	)
	// Three renewals a life, so that one may fail.
	every := time.Duration(r.bound.spec.HoldLife()) * time.Microsecond / 3
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(every, func() {
		open, err := r.Renew(context.Background())
		mu.Lock()
		defer mu.Unlock()
		if timer != nil && (open || err != nil) {
			timer.Reset(every)
		}
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		if timer != nil {
			timer.Stop()
			timer = nil
		}
	}
}

// receiptHead is a receipt's text before its key.
type receiptHead struct {
	Limit uint32
	Hold  algo.Hold
}

func (b *binding) fingerprint() uint32 {
	return crc32.ChecksumIEEE([]byte(Key(b.name, b.spec.Series)))
}

// String returns the receipt as URL-safe text, which any process that shares
// the store can read with ParseReceipt. The text holds the key.
func (r Receipt) String() string {
	if r.IsZero() {
		return ""
	}
	head, _ := binary.Append(nil, binary.BigEndian, receiptHead{r.bound.fingerprint(), r.hold}) // fixed size: cannot fail
	return base64.RawURLEncoding.EncodeToString(append(head, r.key...))
}

// ErrForeignReceipt is returned by ParseReceipt for the receipt of a limiter
// with another name, algorithm or period.
var ErrForeignReceipt = errors.New("weir: the receipt belongs to another limit")

// ParseReceipt reads the text of one of this limiter's receipts.
func (l *Limiter) ParseReceipt(text string) (Receipt, error) {
	var head receiptHead
	raw, err := base64.RawURLEncoding.DecodeString(text)
	n, short := binary.Decode(raw, binary.BigEndian, &head)
	if err != nil || short != nil || head.Hold.ID == 0 || head.Hold.Cost < 0 || head.Hold.Cost > MaxCount {
		return Receipt{}, errors.New("weir: the receipt is malformed")
	}
	b := l.bound.Load()
	if b.spec == nil || head.Limit != b.fingerprint() {
		return Receipt{}, ErrForeignReceipt
	}
	return Receipt{b, string(raw[n:]), head.Hold}, nil
}
