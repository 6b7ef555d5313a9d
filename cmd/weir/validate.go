package main

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/envoy"
	"github.com/weir/weir/policy"
)

func newValidateCommand() *cobra.Command {
	var options envoy.Options
	cmd := &cobra.Command{
		Use:   "validate FILE...",
		Short: "Check policy files, or Envoy files and directories",
		Long: `Validate reports every fault with its line, column and likely fix. A directory,
or a file with a top-level domain, is read as envoyproxy/ratelimit's.`,
		Example: "  weir validate weir.yaml",
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return usagef("name the file to validate, such as %s", starterFile)
			}
			var faults []error
			for _, path := range paths {
				rules, notes, err := validate(path, options)
				if faults = append(faults, err); err != nil {
					continue
				}
				fmt.Fprintf(cmd.OutOrStdout(), "%s is valid: %s\n", path, countRules(rules))
				for _, note := range notes {
					fmt.Fprintln(cmd.OutOrStdout(), "note:", note)
				}
			}
			return errors.Join(faults...)
		},
	}
	addMergeDomains(cmd, &options)
	return cmd
}

func validate(path string, options envoy.Options) (rules int, notes []string, err error) {
	if envoy.IsConfig(path) {
		options.Logger = slog.New(slog.DiscardHandler) // the warnings become notes
		service, err := envoy.Load(path, options)
		if err != nil {
			return 0, nil, err
		}
		return len(service.Rules()), service.Warnings(), nil
	}
	p, err := policy.Load(path, policy.AllowMissingValues())
	if err != nil {
		return 0, nil, err
	}
	if _, err := policy.Load(path); err != nil {
		notes = append(notes, "only a Go program can enforce it, since a rule reads value:NAME")
	} else if _, err := policy.Load(path, policy.DecisionsOnly()); err != nil {
		notes = append(notes, "weir serve needs --upstream for it, since a rule must see the body or the response")
	}
	return len(p.Rules()), notes, nil
}
