package main

import (
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/compare"
)

func newCompareCommand() *cobra.Command {
	var (
		rules  ruleFlags
		output outputFlags
	)
	cmd := &cobra.Command{
		Use:   "compare [flags] [LOG...]",
		Short: "Show the four rate algorithms side by side",
		Long: `Compare puts the same traffic to each rate algorithm: one burst, a burst across
a window's edge and steady overload, or else the given logs.

` + logsHelp,
		Example: `  weir compare --limit 60/min --html compare.html
  weir compare --limit 60/min access.log`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := output.check(); err != nil {
				return err
			}
			report, err := runCompare(cmd, &rules, args)
			if err != nil {
				return err
			}
			return output.write(cmd, report)
		},
	}
	rules.addOnly(cmd, "limit", "burst", "trusted-proxies")
	output.add(cmd)
	return cmd
}

func runCompare(cmd *cobra.Command, rules *ruleFlags, args []string) (*compare.Report, error) {
	p, err := rules.load(cmd)
	if err != nil {
		return nil, err
	}
	limit := p.Rules()[0].Limit()
	if err := compare.Check(limit, len(args) > 0); err != nil {
		return nil, usageError{err}
	}
	if len(args) == 0 {
		return compare.OnScenarios(limit)
	}
	logs, err := needLogs(cmd, args)
	if err != nil {
		return nil, err
	}
	return compare.OnLogs(cmd.Context(), limit, rules.trustedProxies, logs)
}
