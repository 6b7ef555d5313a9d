// Command weir is a rate limiter for APIs: a reverse proxy, a decision API, and
// tools to choose limits from access logs.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	_ "time/tzdata" // calendar quotas must work on hosts without zone files

	"github.com/spf13/cobra"

	"github.com/weir/weir/policy"
)

// The exit codes.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

func main() { os.Exit(execute(newRoot())) }

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "weir",
		Short: "A rate limiter for APIs",
		Long: `Weir is a rate limiter for APIs.

Every flag has a variable: --on-store-error is WEIR_ON_STORE_ERROR. The flag wins.
The exit code is 0 when done, 1 on failure and 2 for wrong usage.`,
		Example:       "  weir serve --limit 100/min --upstream http://127.0.0.1:3000",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(newServeCommand(), newInitCommand(), newValidateCommand(), newReplayCommand(), newSuggestCommand(),
		newCompareCommand(), newPeekCommand(), newResetCommand(), newVersionCommand())
	return root
}

// execute runs the command line, prints any error and returns the exit code.
func execute(root *cobra.Command) int {
	// Whatever fails before a command starts is wrong usage.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(readEnvironment(cmd), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteC()
	if err == nil {
		return exitDone
	}
	text := strings.TrimPrefix(err.Error(), "weir: ")
	if _, wrong := errors.AsType[usageError](err); wrong || !started {
		fmt.Fprintf(root.ErrOrStderr(), "weir: %s (see %s --help)\n", strings.Join(strings.Fields(text), " "), cmd.CommandPath())
		return exitUsage
	}
	// Editors follow lines that begin with file:line:column.
	if _, inFile := errors.AsType[policy.Errors](err); !inFile {
		text = "weir: " + text
	}
	fmt.Fprintln(root.ErrOrStderr(), text)
	return exitFailed
}

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// usagef is fmt.Errorf for a fault in the command line, which exits with 2.
func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// noArgs is cobra.NoArgs without repeating the argument, which may be a secret
// that has lost its flag.
func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return usagef("%s takes only flags", cmd.Name())
	}
	return nil
}
