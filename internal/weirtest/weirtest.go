// Package weirtest runs the real weir binary in tests.
package weirtest

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/weir/weir/internal/testbed"
)

// Root returns the repository's directory.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "..", "..", "..")
}

var build = sync.OnceValues(func() (string, error) {
	// Reading the directories makes go test's cache see a changed source.
	err := filepath.WalkDir(Root(), func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && path != Root() && (d.Name()[0] == '.' || d.Name() == "node_modules") {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		return "", err
	}
	// Packages are tested side by side, so each gets its own copy. It stays, so
	// that the next run need not link again.
	path := filepath.Join(Root(), ".tools", "test", filepath.Base(os.Args[0]), "weir")
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./cmd/weir")
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building weir: %w\n%s", err, out)
	}
	return path, nil
})

// Binary returns the path of weir, which is built once a test process.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Command prepares weir with the arguments, and without the WEIR_ variables of
// whoever runs the tests. Leading arguments such as "WEIR_TOKEN=x" set
// variables, as in a shell.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	return command(context.Background(), Binary(t), args)
}

func command(ctx context.Context, binary string, args []string) *exec.Cmd {
	variables, args := splitVariables(args)
	cmd := exec.CommandContext(ctx, binary, args...)
	for _, v := range os.Environ() {
		if !strings.HasPrefix(v, "WEIR_") {
			cmd.Env = append(cmd.Env, v)
		}
	}
	cmd.Env = append(cmd.Env, variables...)
	return cmd
}

func splitVariables(args []string) (variables, rest []string) {
	n := 0
	for n < len(args) && strings.HasPrefix(args[n], "WEIR_") {
		n++
	}
	return args[:n:n], args[n:]
}

// Result is what a finished command printed, and its exit code.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Run runs weir to its end, with arguments as for Command.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	binary := Binary(t)
	ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := command(ctx, binary, args)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Server is a running `weir serve`.
type Server struct {
	*testbed.Process
	Addr, AdminAddr string // such as 127.0.0.1:41000
	URL, AdminURL   string // the same, after "http://"
}

// Serve starts `weir serve` on free loopback ports, with further arguments as
// for Command, and returns once it is ready. It ends with the test.
func Serve(t testing.TB, args ...string) *Server {
	t.Helper()
	Binary(t) // first, so that the ports are not left free during a build
	s := &Server{Addr: testbed.FreeAddr(t), AdminAddr: testbed.FreeAddr(t)}
	s.URL, s.AdminURL = "http://"+s.Addr, "http://"+s.AdminAddr
	line, flags := splitVariables(args)
	line = append(append(line, "serve", "--listen", s.Addr, "--admin", s.AdminAddr), flags...)
	s.Process = testbed.Start(t, Command(t, line...))
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: testbed.Patience}
	testbed.Eventually(t, "weir to be ready", func() bool {
		if s.Exited() {
			t.Fatal("weir serve did not start")
		}
		res, err := client.Get(s.AdminURL + "/readyz")
		if err != nil {
			return false
		}
		_ = res.Body.Close()
		return res.StatusCode == http.StatusOK
	})
	return s
}

// File writes text to a file of that name in a new directory, and returns its path.
func File(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
