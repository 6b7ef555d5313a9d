package dashboard

import (
	"cmp"
	"context"

	"github.com/weir/weir"
	"github.com/weir/weir/policy"
)

// ledger is where a rule keeps its keys. The methods mean what policy.Rule's do.
type ledger interface {
	Limit() weir.Limit
	Store() weir.Store
	Peek(ctx context.Context, key string) ([]policy.Usage, error)
	Reset(ctx context.Context, key string) error
}

type policyRule struct {
	*policy.Rule
	of *policy.Policy
}

func (r policyRule) Store() weir.Store { return r.of.Store() }

// plans are limiters of one name, the usual one first.
type plans []*weir.Limiter

func (p plans) Limit() weir.Limit { return p[0].Limit() }

func (p plans) Store() weir.Store { return p[0].Store() }

func (p plans) Peek(ctx context.Context, key string) (usages []policy.Usage, err error) {
	for _, l := range p {
		d, err := l.Peek(ctx, key)
		if err != nil {
			return nil, err
		}
		usages = append(usages, policy.Usage{Key: key, Limit: l.Limit(), Decision: d})
	}
	return usages, nil
}

// Reset clears the key under every plan, since each period has its own state.
// It goes on after an error: in an outage, the key is still let back in here.
func (p plans) Reset(ctx context.Context, key string) (err error) {
	for _, l := range p {
		err = cmp.Or(l.Reset(ctx, key), err)
	}
	return err
}
