// Package chart is how reports look: numbers, tables and sparklines for the
// terminal, and bar charts on a page that needs no other file and no script.
package chart

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var english = message.NewPrinter(language.English)

// Number writes n with its thousands set apart.
func Number(n int64) string { return english.Sprint(n) }

// Count writes n and a noun that forms its plural with s.
func Count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Percent writes a share, and never rounds some to none or most to all.
func Percent(part, whole int64) string {
	switch share := 100 * float64(part) / float64(whole); {
	case part == 0:
		return "0%"
	case part == whole:
		return "100%"
	case share < 0.1:
		return "<0.1%"
	case share > 99.9:
		return ">99.9%"
	default:
		return fmt.Sprintf("%.1f%%", share)
	}
}

// Printable escapes whatever in s a terminal would obey or hide.
func Printable(s string) string {
	quoted := strconv.Quote(s)
	return unescape.Replace(quoted[1 : len(quoted)-1])
}

var unescape = strings.NewReplacer(`\\`, `\`, `\"`, `"`)

// width is how many columns prose takes.
const width = 80

// Wrap breaks a paragraph into printable lines that each start with prefix.
func Wrap(paragraph, prefix string) string {
	var b strings.Builder
	room := 0
	for word := range strings.FieldsSeq(Printable(paragraph)) {
		if room -= 1 + len(word); room < 0 {
			b.WriteString("\n" + prefix)
			room = width - len(prefix) - len(word)
		} else {
			b.WriteByte(' ')
		}
		b.WriteString(word)
	}
	return strings.TrimPrefix(b.String(), "\n") + "\n"
}

// Notes sets each note as a paragraph, after an empty line.
func Notes(notes []string) string {
	var b strings.Builder
	for _, note := range notes {
		b.WriteString("\n" + Wrap("Note: "+note, ""))
	}
	return b.String()
}

// Table lays out rows under a heading, the first row. The columns numbered in
// right, from 0, are set flush right. Cells are made printable.
func Table(rows [][]string, right ...int) string {
	t := table.NewWriter()
	t.Style().Options = table.OptionsNoBordersAndSeparators
	t.Style().Box.PaddingLeft, t.Style().Box.PaddingRight = "  ", ""
	t.SuppressTrailingSpaces()
	for _, row := range rows {
		var cells table.Row
		for _, cell := range row {
			cells = append(cells, Printable(cell))
		}
		t.AppendRow(cells)
	}
	var columns []table.ColumnConfig
	for _, column := range right {
		columns = append(columns, table.ColumnConfig{Number: column + 1, Align: text.AlignRight})
	}
	t.SetColumnConfigs(columns)
	return t.Render() + "\n"
}

// Squeeze adds up runs of neighbours, so that at most n values are left.
func Squeeze(values []int64, n int) []int64 {
	var sums []int64
	for run := range slices.Chunk(values, max((len(values)+n-1)/n, 1)) {
		var sum int64
		for _, v := range run {
			sum += v
		}
		sums = append(sums, sum)
	}
	return sums
}

// Spark draws values as one line of bars, of which top fills the height. Zero
// is a dot, so that little is never taken for nothing.
func Spark(values []int64, top int64) string {
	bars := []rune("·▁▂▃▄▅▆▇█")
	line, top := make([]rune, len(values)), max(top, 1)
	for i, v := range values {
		line[i] = bars[min((v*8+top-1)/top, 8)]
	}
	return string(line)
}
