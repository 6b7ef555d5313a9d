package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/weir/weir/internal/accesslog"
)

const logsHelp = `A LOG is in common or combined format, or the JSON of Caddy, Traefik, Envoy or
nginx, plain or gzipped. Several may be given in any order; - is standard input.`

// needLogs lets a command that is piped into go without arguments.
func needLogs(cmd *cobra.Command, args []string) (*accesslog.Logs, error) {
	if len(args) == 0 {
		if info, err := os.Stdin.Stat(); err != nil || info.Mode()&os.ModeCharDevice != 0 {
			return nil, usagef("name at least one access log, or - for standard input")
		}
		args = []string{"-"}
	}
	logs := &accesslog.Logs{Paths: args, Stdin: cmd.InOrStdin()}
	if f := cmd.ErrOrStderr(); isTerminal(f) {
		pass := 0
		logs.Progress = func(size int64) io.WriteCloser {
			label := "Reading"
			if pass++; pass > 1 {
				label = fmt.Sprintf("Reading, pass %d", pass)
			}
			return progress{progressbar.NewOptions64(size, progressbar.OptionSetWriter(f), progressbar.OptionSetDescription(label),
				progressbar.OptionShowBytes(true), progressbar.OptionSetWidth(20), progressbar.OptionThrottle(100*time.Millisecond),
				progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())}
		}
	}
	return logs, nil
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// progress is a bar that cannot fail a reading, as one would whose log has grown.
type progress struct{ *progressbar.ProgressBar }

func (p progress) Write(b []byte) (int, error) {
	_ = p.Add(len(b))
	return len(b), nil
}
