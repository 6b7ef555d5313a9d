package replay

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/chart"
)

// Span says what stretch of time the log covers.
func (r *Report) Span() string {
	return fmt.Sprintf("%s to %s UTC", r.From.Format(time.DateTime), r.Clock(r.To))
}

// Clock writes a time within the log, with its date unless the log has only one.
func (r *Report) Clock(t time.Time) string {
	if r.From.Format(time.DateOnly) == r.To.Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format(time.DateTime)
}

// About writes a number of clients, marked if it is an estimate.
func (r *Report) About(n int64) string { return about(r.Estimated, chart.Number(n)) }

// About writes a number of keys, marked if it is an estimate.
func (r Rule) About(n int64) string { return about(r.Estimated, chart.Number(n)) }

func about(estimated bool, number string) string {
	if estimated {
		return "~" + number
	}
	return number
}

// Effect says in a sentence what the rule did.
func (r Rule) Effect() string {
	noun := "key"
	if r.Key == "ip" {
		noun = "client"
	}
	var effect string
	switch {
	case !r.Replayed:
		return "Not replayed: " + r.Reason + "."
	case r.Requests == 0:
		effect = "Matches no request."
	case r.Denied == 0:
		effect = fmt.Sprintf("Denies none of %s.", chart.Count(r.Requests, "request"))
	default:
		effect = fmt.Sprintf("Denies %s of %s (%s), from %s of %s.", chart.Number(r.Denied), chart.Count(r.Requests, "request"),
			chart.Percent(r.Denied, r.Requests), r.About(r.KeysDenied), about(r.Estimated, chart.Count(r.Keys, noun)))
	}
	if r.Shadow {
		effect = strings.Replace(effect, "Denies", "Would deny", 1)
	}
	if r.LeftOut > 0 {
		effect += fmt.Sprintf(" It was not shown %s: for those, %s.", chart.Count(r.LeftOut, "request"), r.Reason)
	}
	return effect
}

const sparkWidth = 54

// Text returns the report for a terminal.
func (r *Report) Text() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Replayed %s, %s\n\n", chart.Count(r.Requests, "request"), r.Span())
	share := func(name string, n int64) []string {
		return []string{name, chart.Number(n), chart.Percent(n, r.Requests)}
	}
	totals := [][]string{share("allowed", r.Allowed), share("denied", r.Denied)}
	if r.ShadowDenied > 0 {
		totals = append(totals, share("allowed, but denied in shadow", r.ShadowDenied))
	}
	totals = append(totals, []string{"clients affected, of " + r.About(r.Clients), r.About(r.ClientsDenied), chart.Percent(r.ClientsDenied, r.Clients)})
	b.WriteString(chart.Table(totals, 1, 2))
	if len(r.Rules) > 1 {
		b.WriteString("\n" + r.ruleTable())
	}
	for _, rule := range r.Rules {
		if rule.Denied > 0 || rule.LeftOut > 0 || len(r.Rules) == 1 {
			r.writeRule(&b, rule)
		}
	}
	b.WriteString(chart.Notes(r.Notes))
	return b.String()
}

// title is the rule's name, and whether it is in shadow.
func (r Rule) title() string {
	if r.Shadow {
		return r.Name + " (shadow)"
	}
	return r.Name
}

func (r *Report) ruleTable() string {
	rows := [][]string{{"RULE", "LIMIT", "REQUESTS", "DENIED", "KEYS", "KEYS DENIED"}}
	for _, rule := range r.Rules {
		row := []string{rule.title(), rule.Limit, "not replayed", "-", "-", "-"}
		if rule.Replayed {
			row = append(row[:2], chart.Number(rule.Requests), chart.Number(rule.Denied), rule.About(rule.Keys), rule.About(rule.KeysDenied))
		}
		rows = append(rows, row)
	}
	return chart.Table(rows, 2, 3, 4, 5)
}

func (r *Report) writeRule(b *strings.Builder, rule Rule) {
	fmt.Fprintf(b, "\n%s: %s\n%s", rule.title(), chart.Printable(rule.Terms), chart.Wrap(rule.Effect(), "  "))
	if rule.Denied == 0 {
		return
	}
	denied, from, to := chart.Squeeze(rule.Timeline.Denied, sparkWidth), r.Clock(r.From), r.Clock(r.To)
	spark := func(values []int64) string {
		top := slices.Max(values)
		return chart.Spark(values, top) + "  █ = " + chart.Number(top)
	}
	fmt.Fprintf(b, "\n  requests  %s\n  denied    %s\n            %s%*s\n\n", spark(chart.Squeeze(rule.Timeline.Requests, sparkWidth)), spark(denied),
		from, max(len(denied)-len(from), len(to)+2), to)
	rows := [][]string{{"MOST DENIED", "DENIED", "OF", "FIRST", "LAST"}}
	for _, o := range rule.MostDenied {
		rows = append(rows, []string{o.Key, chart.Number(o.Denied), o.Of(), r.Clock(o.First), r.Clock(o.Last)})
	}
	b.WriteString(chart.Table(rows, 1, 2))
}

// Of writes the key's number of requests.
func (o Offender) Of() string {
	if o.Requests == 0 {
		return "?"
	}
	return chart.Number(o.Requests)
}
