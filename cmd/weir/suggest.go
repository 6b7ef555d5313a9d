package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/chart"
	"github.com/weir/weir/internal/suggest"
)

func newSuggestCommand() *cobra.Command {
	var (
		rules ruleFlags
		share string
	)
	cmd := &cobra.Command{
		Use:   "suggest [flags] LOG...",
		Short: "Write a first policy from an access log",
		Long: `Suggest prints a policy in shadow mode that leaves nearly all clients untouched,
with a tighter rule for each path that a few clients hammer.

` + logsHelp,
		Example: "  weir suggest /var/log/nginx/access.log* > weir.yaml",
		RunE: func(cmd *cobra.Command, args []string) error {
			percent, err := strconv.ParseFloat(strings.TrimSuffix(share, "%"), 64)
			if inRange := percent >= 50 && percent <= 100; err != nil || !inRange {
				return usagef("--share is a percentage from 50 to 100, such as 99 or 99.9")
			}
			p, err := rules.load(cmd)
			if err != nil {
				return err
			}
			logs, err := needLogs(cmd, args)
			if err != nil {
				return err
			}
			remove, err := logs.Keep()
			defer remove()
			if err != nil {
				return err
			}
			s, err := suggest.From(cmd.Context(), logs, suggest.Options{Share: percent, TrustedProxies: p.TrustedProxies()})
			if err != nil {
				return err
			}
			if !isTerminal(cmd.OutOrStdout()) { // or they are in sight already
				for _, warning := range s.Warnings {
					fmt.Fprint(cmd.ErrOrStderr(), chart.Wrap("Warning: "+warning, ""))
				}
			}
			_, err = io.WriteString(cmd.OutOrStdout(), s.Policy)
			return err
		},
	}
	cmd.Flags().StringVar(&share, "share", "99", "`percent` of clients to leave untouched")
	rules.addOnly(cmd, "trusted-proxies")
	return cmd
}
