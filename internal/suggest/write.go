package suggest

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/chart"
	"github.com/weir/weir/internal/replay"
)

// rule limits each client's requests in any minute, on one path or on all.
type rule struct {
	name, path string
	limit      int64
	// How a path is hammered.
	culprits int
	peak     int64
}

// text writes the rule as a sliding log, which denies a client exactly if its
// measured peak is over the limit. Each line starts with prefix.
func (r rule) text(prefix string) string {
	lines := []string{"- name: " + r.name}
	if r.path != "" {
		lines = append(lines, "  match: {path: "+escapePath(r.path)+"}")
	}
	lines = append(lines, fmt.Sprintf("  limit: %d/min", r.limit), "  algorithm: sliding_log", "  shadow: true")
	return prefix + strings.Join(lines, "\n"+prefix) + "\n"
}

func (r rule) reason() string {
	if r.path == "" {
		return "Every request, by client address."
	}
	return fmt.Sprintf("%s is hammered by %s, at up to %s requests a minute.",
		escapePath(r.path), chart.Count(int64(r.culprits), "client"), chart.Number(r.peak))
}

var pathEscapes = strings.NewReplacer("%2F", "/", "+", "%20")

// escapePath leaves only characters that mean nothing to YAML, to a terminal or
// to a policy's checks for slips. A policy decodes the rest again.
func escapePath(path string) string { return pathEscapes.Replace(url.QueryEscape(path)) }

var notInNames = regexp.MustCompile(`[^a-z0-9.]+`)

// ruleName names a path's rule, unlike any of others.
func ruleName(path string, others []rule) string {
	words := strings.Trim(notInNames.ReplaceAllString(path, "-"), "-.")
	name := "path-" + cmp.Or(strings.Trim(words[max(len(words)-40, 0):], "-."), "root")
	for slices.ContainsFunc(others, func(r rule) bool { return r.name == name }) {
		name += "-2"
	}
	return name
}

// text writes the policy, with comment(i) above each rule.
func (d *draft) text(comment func(i int) string) string {
	var b strings.Builder
	if len(d.trusted) > 0 {
		var networks []string
		for _, p := range d.trusted {
			networks = append(networks, fmt.Sprintf("%q", p))
		}
		fmt.Fprintf(&b, "trusted_proxies: [%s]\n\n", strings.Join(networks, ", "))
	}
	b.WriteString("rules:")
	for i, r := range d.rules {
		b.WriteString("\n" + comment(i) + r.text("  "))
	}
	return b.String()
}

// explain writes the policy with what replaying it showed.
func (d *draft) explain(share float64, report *replay.Report, warnings []string) string {
	paragraphs := []string{
		fmt.Sprintf("Suggested by weir suggest from %s, %s.", chart.Count(report.Requests, "request"), report.Span()),
		fmt.Sprintf("Together these rules leave %s of %s clients untouched (%s; the aim was %v%%). "+
			"They are in shadow mode, so they report and never deny. To enforce one, remove its line \"shadow: true\".",
			report.About(report.Clients-report.ClientsDenied), report.About(report.Clients), chart.Percent(report.Clients-report.ClientsDenied, report.Clients), share),
	}
	for _, warning := range warnings {
		paragraphs = append(paragraphs, "WARNING: "+warning)
	}
	for i, p := range paragraphs {
		paragraphs[i] = chart.Wrap(p, "# ")
	}
	text := strings.Join(paragraphs, "#\n") + "\n" + d.text(func(i int) string {
		return chart.Wrap(d.rules[i].reason(), "  # ") + chart.Wrap(report.Rules[i].Effect(), "  # ")
	})
	for _, r := range d.spare {
		text += "\n" + chart.Wrap(r.reason()+" This rule is left out, since it would touch more clients than --share allows.", "  # ") + r.text("  # ")
	}
	return text
}
