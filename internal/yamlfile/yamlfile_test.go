package yamlfile

import (
	"fmt"
	"strings"
	"testing"
)

type sample struct {
	Name     Text          `yaml:"name"`
	Labels   []Entry[Text] `yaml:"labels"`
	Children []sample      `yaml:"children"`
}

func decode(text string) (s sample, err error) {
	f, err := Parse("f", []byte(text))
	if err != nil {
		return s, err
	}
	f.Decode(&s)
	return s, f.Err()
}

func TestDecode(t *testing.T) {
	s, err := decode("name: 010\nlabels: &l {a: 1, b: 2}\nchildren:\n  labels: {<<: [*l, {a: 4, c: 5}], b: 3}")
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(s.Name)
	for _, e := range s.Children[0].Labels {
		got += " " + e.Key.Value + e.Value.Value
	}
	if want := "{{1 7} 010} b3 a1 c5"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFaults(t *testing.T) {
	laughs := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for _, c := range []struct{ text, place, fix string }{
		{"labels:\n\ta: 1", "f:2:1:", "not tabs"},
		{"name:\u00a0a\nlabels: {}", "f:1:6:", "no-break space"},
		{"name: header: X", "f:1:13:", "no space after the colon"},
		{"children:\n  - name: a\n name: b", "f:3:2:", "line this up"},
		{"children: [a,\nname: b", "f:3:1:", "from line 1): close the bracket"},
		{"name: a\nlabels\n\nchildren:", "f:2:1:", "after the colon"},
		{"name: 'a", "f:1:", "close the quote"},
		{"name: *.SECRET", "f:1:7:", "in quotes"},
		{"name: *", "f:1:", "in quotes"},
		{"name: a\nlabels: \xff", "f:2:9:", "UTF-8"},
		{"name: a\n---\nname: b", "f:2:1:", "second document"},
		{"namee: a", "f:1:1:", `did you mean "name"?`},
		{"SECRET: a", "f:1:1:", "use one of name, labels, children"},
		{"labels: {SECRET: 1,\n  SECRET: 2}", "f:2:3:", "line 1"},
		{"labels: SECRET", "f:1:9:", "name: value"},
		{"children: [&a {name: []}, *a]", "f:1:22:", "single value"},
		{"children: &a [*a]", "f:1:11:", "contains itself"},
		{strings.Repeat("[", 100) + strings.Repeat("]", 100), "f:1:65:", "deep"},
		{strings.Repeat("[", 1_000_000), "f:1:", "depth"},
		{laughs, "f:", "aliases written out"},
		{"- &a " + strings.Repeat("x", 1<<16) + strings.Repeat("\n- *a", 300), "f:1:3:", "aliases written out"},
		{strings.Repeat(" ", maxBytes+1), "f:1:1:", "larger than 16 MiB"},
	} {
		_, err := decode(c.text)
		got := fmt.Sprint(err)
		if !strings.HasPrefix(got, c.place) || !strings.Contains(got, c.fix) || strings.Contains(got, "SECRET") || strings.Contains(got, "\n") {
			t.Errorf("%.40q: got %s; want one error at %s with %q", c.text, got, c.place, c.fix)
		}
	}
}

func TestErrorsAreBounded(t *testing.T) {
	_, err := decode("children:\n" + strings.Repeat("- a\n", 5000))
	if lines := strings.Split(err.Error(), "\n"); len(lines) != maxErrors+1 || !strings.Contains(lines[maxErrors], "too many") {
		t.Errorf("%d errors, the last being %s", len(lines), lines[len(lines)-1])
	}
}
