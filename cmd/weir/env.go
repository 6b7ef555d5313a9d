package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// replacedBy names, for a flag, the one that silences its variable from the
// command line.
var replacedBy = map[string]string{"config": "limit", "limit": "config", "algorithm": "config", "burst": "config"}

func variable(flag string) string {
	return "WEIR_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// readEnvironment sets each flag that was not given from its variable. Doing so
// after parsing keeps the values, which may be secrets, out of --help.
func readEnvironment(cmd *cobra.Command) error {
	flags := cmd.Flags()
	var unset []string
	flags.VisitAll(func(f *pflag.Flag) {
		if !f.Changed && f.Name != "help" && !flags.Changed(replacedBy[f.Name]) {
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
