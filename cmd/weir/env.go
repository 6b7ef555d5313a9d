package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// rivals lists the flags that cannot be combined. One on the command line
// silences the variables of its rivals, as it does its own.
var rivals = map[string][]string{
	"config":          {"limit", "algorithm", "burst", "trusted-proxies"},
	"limit":           {"config"},
	"algorithm":       {"config"},
	"burst":           {"config"},
	"trusted-proxies": {"config"},
}

func variable(flag string) string {
	return "WEIR_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// readEnvironment sets each flag that was not given from its variable. Doing so
// after parsing keeps the values, which may be secrets, out of --help.
func readEnvironment(cmd *cobra.Command) error {
	flags := cmd.Flags()
	var unset []string
	flags.VisitAll(func(f *pflag.Flag) {
		if !f.Changed && f.Name != "help" && !slices.ContainsFunc(rivals[f.Name], flags.Changed) {
			unset = append(unset, f.Name)
		}
	})
	for _, name := range unset {
		// A variable filled from a file often ends in a newline.
		if value := strings.TrimSpace(os.Getenv(variable(name))); value != "" {
			if err := flags.Set(name, value); err != nil {
				return fmt.Errorf("%s: %w", variable(name), err)
			}
		}
	}
	return nil
}
