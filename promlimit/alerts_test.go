package promlimit_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/promlimit"
)

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	cmd := exec.Command(testbed.Program(t, "promtool"), args...)
	cmd.Stdin = strings.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %v: %v\n%s", args, err, out)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func everyMetric(t *testing.T) string {
	m := promlimit.New()
	limiter(t, m, "api", perYear(1))
	m.ReloadObserver("policy")
	return scrape(t, m)
}

const (
	alerts     = "../deploy/prometheus/alerts.yml"
	alertTests = "../deploy/prometheus/alerts_test.yml"
	manual     = "../docs/monitoring.md"
)

func TestPromtoolAcceptsMetricsAndAlerts(t *testing.T) {
	promtool(t, everyMetric(t), "check", "metrics")
	promtool(t, "", "check", "rules", "--lint-fatal", alerts)
	promtool(t, "", "test", "rules", alertTests)
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, alerts), -1) {
		if !strings.Contains(read(t, alertTests), alert[1]) || !strings.Contains(read(t, manual), alert[1]) {
			t.Errorf("%s lacks a test or a line in the manual", alert[1])
		}
	}
}

func TestAlertsAndManualNameTheRealMetrics(t *testing.T) {
	exported := everyMetric(t)
	for _, name := range regexp.MustCompile(`weir_\w+`).FindAllString(read(t, alerts)+read(t, manual), -1) {
		if !regexp.MustCompile(`\b` + name + `\b`).MatchString(exported) {
			t.Errorf("%s is not exported", name)
		}
	}
	for _, family := range regexp.MustCompile(`# TYPE (\w+)`).FindAllStringSubmatch(exported, -1) {
		if !strings.Contains(read(t, manual), "`"+family[1]+"`") {
			t.Errorf("%s is not in the manual", family[1])
		}
	}
}

func TestManualsQueriesParse(t *testing.T) {
	rules := "groups:\n- name: manual\n  rules:\n"
	queries := regexp.MustCompile("(?s)```promql\n(.*?)```").FindAllStringSubmatch(read(t, manual), -1)
	for _, query := range queries {
		rules += "  - {record: query, expr: '" + strings.Join(strings.Fields(query[1]), " ") + "'}\n"
	}
	if len(queries) == 0 {
		t.Fatal("the manual has no queries")
	}
	promtool(t, rules, "check", "rules", "--lint", "none", "/dev/stdin")
}
