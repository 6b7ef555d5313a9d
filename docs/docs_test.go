// Package docs_test holds the manual to the code.
package docs_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	bootstrap "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ratelimit/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/router/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	"go.yaml.in/yaml/v4"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/weir/weir/internal/weirtest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

// each calls visit with the first group of every match in every page.
func each(t *testing.T, pattern string, visit func(page string, line int, found string)) {
	visits := 0
	for _, glob := range []string{"*.md", "../*.md", "../examples/*.md"} {
		pages, err := filepath.Glob(glob)
		check(t, err)
		for _, page := range pages {
			text := read(t, page)
			for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatchIndex(text, -1) {
				visit(page, strings.Count(text[:m[2]], "\n")+1, text[m[2]:m[3]])
				visits++
			}
		}
	}
	if visits == 0 {
		t.Fatalf("no page has %s", pattern)
	}
}

func block(language string) string { return "(?ms)^```" + language + "\r?\n(.*?)^```" }

// program makes a fragment the body of main. It may use ctx and mux.
func program(fragment, position string) string {
	const module = "github.com/weir/weir"
	text := "package main\nimport \"context\"\nimport \"net/http\"\n"
	for name, path := range map[string]string{
		"log": "log", "time": "time", "redis": "github.com/redis/go-redis/v9",
		"weir": module, "httplimit": module + "/httplimit", "redisstore": module + "/redisstore", "policy": module + "/policy",
	} {
		if regexp.MustCompile(`\b` + name + `\.[A-Z]`).MatchString(fragment) {
			text += fmt.Sprintf("import %q\n", path)
		}
	}
	return text + "var ctx, mux = context.Background(), http.NewServeMux()\nfunc main() {\n" + position + fragment + "}\n"
}

func TestGoCompiles(t *testing.T) {
	// The overlay puts the programs inside the module without writing there.
	overlay, packages := map[string]string{}, []string{}
	each(t, block("go"), func(page string, line int, code string) {
		position := fmt.Sprintf("//line %s:%d\n", page, line)
		if strings.HasPrefix(code, "package ") {
			code = position + code
		} else {
			code = program(code, position)
		}
		dir := fmt.Sprint("./docs/program", len(packages))
		overlay[filepath.Join(weirtest.Root(), dir, "main.go")], packages = weirtest.File(t, "main.go", code), append(packages, dir)
	})
	config, err := json.Marshal(map[string]any{"Replace": overlay})
	check(t, err)
	cmd := exec.Command("go", append([]string{"build", "-buildvcs=false", "-overlay", weirtest.File(t, "overlay.json", string(config))}, packages...)...)
	cmd.Dir = weirtest.Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestYAMLLoads(t *testing.T) {
	each(t, block("yaml"), func(page string, line int, text string) {
		if strings.HasPrefix(text, "static_resources:") {
			checkEnvoyBootstrap(t, text)
		} else if r := weirtest.Run(t, "validate", weirtest.File(t, "example.yaml", text)); r.Code != 0 {
			t.Errorf("%s:%d: %s", page, line, r.Stderr)
		}
	})
}

func checkEnvoyBootstrap(t *testing.T, text string) {
	var tree any
	check(t, yaml.Unmarshal([]byte(text), &tree))
	encoded, err := json.Marshal(tree)
	check(t, err)
	var config bootstrap.Bootstrap
	check(t, protojson.Unmarshal(encoded, &config))
	check(t, config.ValidateAll())
}

func TestLinksLeadSomewhere(t *testing.T) {
	each(t, `\]\(([^):]+)\)`, func(page string, line int, link string) {
		file, anchor, _ := strings.Cut(link, "#")
		path := filepath.Join(filepath.Dir(page), file)
		if file == "" {
			path = page
		}
		if _, err := os.Stat(path); err != nil || anchor != "" && !slices.Contains(anchors(read(t, path)), anchor) {
			t.Errorf("%s:%d: there is no %s", page, line, link)
		}
	})
}

func anchors(text string) (all []string) {
	for _, m := range regexp.MustCompile(`(?m)^#+ (.*\S)`).FindAllStringSubmatch(strings.ToLower(text), -1) {
		all = append(all, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(m[1], ""), " ", "-"))
	}
	return all
}
