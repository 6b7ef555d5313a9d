package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/weir/weir/internal/loggen"
	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/internal/weirtest"
)

// readsLog runs a program that reports, as JSON, how many requests it read.
func readsLog(lines int, cmd *exec.Cmd) result {
	var out bytes.Buffer
	cmd.Stdout = &out
	started := time.Now()
	must(cmd.Start())
	peak := make(chan int)
	go func() { peak <- peakKB(cmd.Process.Pid) }()
	must(cmd.Wait())
	took := time.Since(started)
	var report struct {
		Requests int
		General  struct {
			Valid int `json:"valid_requests"`
		}
	}
	if must(json.Unmarshal(out.Bytes(), &report)); report.Requests+report.General.Valid != lines {
		panic(fmt.Sprintf("%s read %+v of %d lines", cmd.Path, report, lines))
	}
	return result{float64(lines) / took.Seconds(), fmt.Sprintf("%d MB", <-peak>>10)}
}

// peakKB follows a process's resident memory to its end. The peak in its rusage
// would start from that of this process.
func peakKB(pid int) (kb int) {
	for highest := regexp.MustCompile(`VmHWM:\s+(\d+)`); ; time.Sleep(20 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		m := highest.FindSubmatch(status)
		if m == nil {
			return kb
		}
		kb = made(strconv.Atoi(string(m[1])))
	}
}

func replayRows(b *bed) (rows []row) {
	for _, millions := range []int{1, 10} {
		lines := millions * 1_000_000
		log := sync.OnceValue(func() string {
			f := made(os.Create(filepath.Join(b.TempDir(), "access.log")))
			must(loggen.Write(f, lines, 1))
			must(f.Close())
			return f.Name()
		})
		// goaccess keeps only the panels that a replay has too: clients and times.
		args := []string{"--no-global-config", "--log-format=COMBINED", "--no-progress", "--output=json"}
		for _, panel := range []string{"REQUESTS", "REQUESTS_STATIC", "NOT_FOUND", "OS", "BROWSERS", "REFERRERS", "REFERRING_SITES", "KEYPHRASES", "STATUS_CODES", "GEO_LOCATION"} {
			args = append(args, "--ignore-panel="+panel)
		}
		rows = append(rows, row{name: fmt.Sprintf("%d million lines", millions), unit: perSecond, target: 5, rounds: 3 - millions/5, contestants: []contestant{
			{"Weir", func() result {
				return readsLog(lines, weirtest.Command(b, "replay", "--limit", "60/min", "--json", log()))
			}},
			{"goaccess", func() result {
				return readsLog(lines, exec.Command(testbed.Program(b, "goaccess"), append(args, log())...))
			}},
		}})
	}
	return rows
}
