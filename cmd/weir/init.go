package main

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
)

const starterFile = "weir.yaml"

//go:embed starter.yaml
var starter string

func newInitCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "init",
		Short:             "Write a starter policy to ./" + starterFile,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              writeStarter,
	}
}

func writeStarter(cmd *cobra.Command, _ []string) error {
	file, err := os.OpenFile(starterFile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return errors.New(starterFile + " exists already, and was left as it is")
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(starter)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(starterFile))
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. Edit it, then run:\n\n  weir serve --config %[1]s --upstream http://127.0.0.1:3000\n", starterFile)
	return nil
}
