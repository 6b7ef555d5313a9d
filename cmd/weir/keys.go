package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/admin"
)

const keyHelp = `

KEY is what the rule is keyed by, such as an address or an API key, or the key as
the dashboard and the log show it, such as id:5f0c…. Join the parts of a key with |.
This calls the admin listener of a running weir serve.`

func newPeekCommand() *cobra.Command {
	return keyCommand(&cobra.Command{
		Use:     "peek RULE KEY",
		Short:   "Show what a key has left",
		Long:    "Show what a key has left under a rule, without spending any of it." + keyHelp,
		Example: "  weir peek default 192.0.2.1",
	}, (*admin.Client).Peek, admin.Answer.Peeked)
}

func newResetCommand() *cobra.Command {
	return keyCommand(&cobra.Command{
		Use:     "reset RULE KEY",
		Short:   "Let a key back in",
		Long:    "Forget a key's use and lockout under a rule, on every instance that shares the store." + keyHelp,
		Example: "  weir reset login 192.0.2.1",
	}, (*admin.Client).Reset, admin.Answer.Cleared)
}

type keyCall func(c *admin.Client, ctx context.Context, rule, key string) (admin.Answer, error)

func keyCommand(cmd *cobra.Command, call keyCall, describe func(admin.Answer) string) *cobra.Command {
	address := cmd.Flags().String("admin", defaultAdmin, "the server's admin `address`, or the URL of a dashboard")
	token := cmd.Flags().String("admin-token", "", "the server's admin `token`, if it has one")
	asJSON := cmd.Flags().Bool("json", false, "print the server's answer as JSON")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 2 || args[0] == "" || args[1] == "" {
			return usagef("%s takes a rule and a key", cmd.Name())
		}
		return nil
	}
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		client, err := admin.NewClient(*address, *token)
		if err != nil {
			return usagef("--admin: %w", err)
		}
		answer, err := call(client, cmd.Context(), args[0], args[1])
		switch {
		case errors.Is(err, admin.ErrToken):
			return fmt.Errorf("%w: set --admin-token or %s", err, variable("admin-token"))
		case errors.Is(err, admin.ErrNoServer):
			return fmt.Errorf("%w; --admin must name the admin listener of a running weir serve", err)
		case err != nil:
			return err
		case *asJSON:
			return json.NewEncoder(cmd.OutOrStdout()).Encode(answer)
		}
		_, err = fmt.Fprint(cmd.OutOrStdout(), describe(answer))
		return err
	}
	return cmd
}
