package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// report is the outcome of replay or compare.
type report interface {
	Text() string
	WriteHTML(io.Writer) error
}

// outputFlags say in what form a report is wanted.
type outputFlags struct {
	json bool
	html string
}

func (f *outputFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.json, "json", false, "print the report as JSON")
	cmd.Flags().StringVar(&f.html, "html", "", "also write the report to `file`, as one page with charts")
}

// check comes before the work. If the name after --html is forgotten, the first
// log takes its place, so only a page is ever overwritten.
func (f *outputFlags) check() error {
	if f.html == "" {
		return nil
	}
	info, err := os.Stat(f.html)
	if err != nil {
		if _, err = os.Stat(filepath.Dir(f.html)); err != nil {
			return fmt.Errorf("--html: %w", err)
		}
		return nil
	}
	extension := strings.ToLower(filepath.Ext(f.html))
	if info.IsDir() || info.Mode().IsRegular() && info.Size() > 0 && extension != ".html" && extension != ".htm" {
		return usagef("--html will not overwrite %s: give a name that ends in .html", f.html)
	}
	return nil
}

func (f *outputFlags) write(cmd *cobra.Command, r report) (err error) {
	if f.json {
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetIndent("", "  ")
		err = encoder.Encode(r)
	} else {
		_, err = io.WriteString(cmd.OutOrStdout(), r.Text())
	}
	if err != nil || f.html == "" {
		return err
	}
	var page bytes.Buffer
	if err := r.WriteHTML(&page); err != nil {
		return err
	}
	return os.WriteFile(f.html, page.Bytes(), 0o666)
}
