package chart

import (
	_ "embed"
	"html/template"
)

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
)

// Page returns a whole page, from text that defines the templates "title" and
// "body". These can use the templates "bars" and "notes", and the functions
// number, count, percent and printable.
func Page(text string) *template.Template {
	page := template.New("page").Funcs(template.FuncMap{
		"number": Number, "count": Count, "percent": Percent, "printable": Printable,
		"style": func() template.CSS { return template.CSS(style) },
	})
	return template.Must(template.Must(page.Parse(layout)).Parse(text))
}
