package replay

import (
	_ "embed"
	"io"

	"github.com/weir/weir/internal/chart"
)

//go:embed report.html
var page string

// WriteHTML writes the report as one page that needs no other file.
func (r *Report) WriteHTML(w io.Writer) error { return chart.Page(page).Execute(w, r) }
