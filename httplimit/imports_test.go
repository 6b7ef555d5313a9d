package httplimit_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestNeedsOnlyTheStandardLibrary(t *testing.T) {
	const module = "github.com/weir/weir"
	out, err := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", module, module+"/httplimit").Output()
	if err != nil {
		t.Fatal(err)
	}
	if got := slices.Compact(strings.Fields(string(out))); !slices.Equal(got, []string{module}) {
		t.Errorf("a program that imports weir and httplimit compiles packages of %v", got)
	}
}
