package main

import (
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/replay"
	"github.com/weir/weir/policy"
)

func newReplayCommand() *cobra.Command {
	var (
		rules  ruleFlags
		output outputFlags
	)
	cmd := &cobra.Command{
		Use:   "replay [flags] LOG...",
		Short: "Show whom a limit would have denied in an access log",
		Long:  "Replay runs the real rules on the log's own clock, and shows whom they would\nhave denied, and when.\n\n" + logsHelp,
		Example: `  weir replay --limit 60/min /var/log/nginx/access.log*
  weir replay --config weir.yaml --html report.html access.log`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := output.check(); err != nil {
				return err
			}
			logs, err := needLogs(cmd, args)
			if err != nil {
				return err
			}
			report, err := replay.Run(cmd.Context(), func(opts ...policy.Option) (*policy.Policy, error) { return rules.load(cmd, opts...) }, logs)
			if err != nil {
				return err
			}
			return output.write(cmd, report)
		},
	}
	rules.add(cmd)
	output.add(cmd)
	return cmd
}
