package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir"
	"github.com/weir/weir/policy"
)

const defaultLimit = "100/min"

// ruleFlags say which rules apply: one limit, or a policy file.
type ruleFlags struct {
	config, limit, algorithm string
	burst                    int64
	trustedProxies           []string
}

func (f *ruleFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.limit, "limit", "", "`rate` for each client address, such as 10/s or 5/15m (default "+defaultLimit+")")
	flags.StringVar(&f.algorithm, "algorithm", "", "`name` of the algorithm for --limit: token_bucket (default), sliding_log, sliding_window, fixed_window or concurrency")
	flags.Int64Var(&f.burst, "burst", 0, "`count` that the token bucket of --limit holds (default: the limit's own)")
	flags.StringSliceVar(&f.trustedProxies, "trusted-proxies", nil, "`networks` that may name the client in X-Forwarded-For, such as 10.0.0.0/8")
	flags.StringVar(&f.config, "config", "", "policy `file`, in place of the four flags above")
	completeWith(cmd, "algorithm", "token_bucket", "sliding_log", "sliding_window", "fixed_window", "concurrency")
	_ = cmd.MarkFlagFilename("config", "yaml", "yml") // fails only for an unknown flag
}

// addOnly is add for a command that takes just some of the flags.
func (f *ruleFlags) addOnly(cmd *cobra.Command, names ...string) {
	var all cobra.Command
	f.add(&all)
	for _, name := range names {
		cmd.Flags().AddFlag(all.Flags().Lookup(name))
	}
}

// given reports whether any rule was asked for. If not, load uses defaultLimit.
func (f *ruleFlags) given() bool {
	return f.config != "" || f.limit != "" || f.algorithm != "" || f.burst != 0
}

func (f *ruleFlags) load(cmd *cobra.Command, opts ...policy.Option) (*policy.Policy, error) {
	if f.config != "" {
		for _, rival := range []string{"limit", "algorithm", "burst", "trusted-proxies"} {
			if cmd.Flags().Changed(rival) {
				return nil, usagef("--%s cannot go with --config, as flags or variables: set it in the file", rival)
			}
		}
		return policy.Load(f.config, opts...)
	}
	limit, err := f.single(cmd)
	if err != nil {
		return nil, err
	}
	p, err := policy.Single(limit, f.trustedProxies, opts...)
	if err != nil {
		return nil, usageError{err}
	}
	return p, nil
}

func (f *ruleFlags) single(cmd *cobra.Command) (limit weir.Limit, err error) {
	text := cmp.Or(f.limit, defaultLimit)
	var algorithm weir.Algorithm
	if f.algorithm != "" {
		if algorithm, err = weir.ParseAlgorithm(f.algorithm); err != nil {
			return limit, usagef("--algorithm: %w", err)
		}
	}
	if algorithm == weir.Concurrency && strings.Trim(text, "0123456789") == "" {
		text += "/30s" // a number at once needs no period but the lease's
	}
	if limit, err = weir.ParseLimit(text); err != nil {
		return limit, usagef("--%w", err)
	}
	if f.algorithm != "" {
		limit.Algorithm = algorithm
	}
	if limit.Burst = f.burst; f.burst < 1 && cmd.Flags().Changed("burst") {
		return limit, usagef("--burst must be at least 1")
	}
	return limit, nil
}

// completeWith gives the shell a flag's only values.
func completeWith(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)) // fails only for an unknown flag
}
