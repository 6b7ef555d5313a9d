package api

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"

	"github.com/weir/weir"
)

// A receipt names its rule, so that any instance can find the limiter. It is
// the name in base64, a dot and the limiter's own text, which is empty if there
// was nothing to reserve. A call with several reservations joins theirs.
const receiptSeparator = "~"

func receiptText(c *weir.Check) string {
	return base64.RawURLEncoding.EncodeToString([]byte(c.Limiter.Name())) + "." + c.Receipt.String()
}

func joinReceipts(first, second string) string {
	if first == "" {
		return second
	}
	return first + receiptSeparator + second
}

func (a api) settle(w http.ResponseWriter, r *http.Request) error {
	var request struct {
		Receipt string `json:"receipt"`
		Actual  *int64 `json:"actual"`
	}
	if err := read(w, r, &request); err != nil {
		return err
	}
	if request.Actual != nil && (*request.Actual < 0 || *request.Actual > weir.MaxCount) {
		return badRequest(`"actual" must be from 0 to 10^12.`)
	}
	// A caller that hangs up has still used what it reports.
	ctx := context.WithoutCancel(r.Context())
	settled, err := a.redeem(request.Receipt, func(receipt weir.Receipt) (bool, error) {
		if request.Actual == nil {
			return receipt.Settle(ctx, receipt.Cost())
		}
		return receipt.Settle(ctx, *request.Actual)
	})
	if err == nil {
		write(w, http.StatusOK, map[string]bool{"settled": settled})
	}
	return err
}

func (a api) renew(w http.ResponseWriter, r *http.Request) error {
	var request struct {
		Receipt string `json:"receipt"`
	}
	if err := read(w, r, &request); err != nil {
		return err
	}
	renewed, err := a.redeem(request.Receipt, func(receipt weir.Receipt) (bool, error) { return receipt.Renew(r.Context()) })
	if err == nil {
		write(w, http.StatusOK, map[string]bool{"renewed": renewed})
	}
	return err
}

// redeem applies do to each reservation in text, and reports whether all were still open.
func (a api) redeem(text string, do func(weir.Receipt) (bool, error)) (bool, error) {
	receipts, allOpen, err := a.parseReceipts(text)
	if err != nil {
		return false, err
	}
	for _, receipt := range receipts {
		open, err := do(receipt)
		if err != nil {
			return false, err
		}
		allOpen = allOpen && open
	}
	return allOpen, nil
}

var errReceipt = badRequest(`"receipt" is missing, or is not one that /v1/check gave.`)

// parseReceipts leaves out, and reports, those whose rule has gone or has started afresh.
func (a api) parseReceipts(text string) (receipts []weir.Receipt, complete bool, err error) {
	if strings.Count(text, receiptSeparator) >= maxChecks {
		return nil, false, errReceipt
	}
	complete = true
	for part := range strings.SplitSeq(text, receiptSeparator) {
		encoded, own, found := strings.Cut(part, ".")
		name, err := base64.RawURLEncoding.DecodeString(encoded)
		if err != nil || !found || len(name) == 0 {
			return nil, false, errReceipt
		}
		rule := a.policy.Rule(string(name))
		if rule == nil || own == "" {
			complete = complete && rule != nil
			continue
		}
		switch receipt, err := rule.ParseReceipt(own); {
		case err == nil:
			receipts = append(receipts, receipt)
		case errors.Is(err, weir.ErrForeignReceipt):
			complete = false
		default:
			return nil, false, errReceipt
		}
	}
	return receipts, complete, nil
}
