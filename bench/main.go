// Bench measures Weir beside its peers, in rounds that take turns, and prints
// the tables of docs/performance.md. With -soak it runs the endurance test.
package main

import (
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"regexp"
	"runtime/pprof"
	"time"

	"github.com/redis/go-redis/v9/logging"
)

var (
	only    = flag.String("only", "", "run only the rows whose `section/row` matches this expression")
	rounds  = flag.Int("rounds", 5, "turns that each contestant gets; the median counts")
	turn    = flag.Duration("turn", 300*time.Millisecond, "length of a timed turn")
	alone   = flag.Bool("alone", false, "leave the peers out, for profiling")
	profile = flag.String("cpuprofile", "", "write a CPU profile to this `file`")
	soakFor = flag.Duration("soak", 0, "instead of measuring, run mixed load for this long")
)

var sections = []struct {
	name string
	rows func(*bed) []row
}{
	{"Memory", memoryRows},
	{"Algorithms", algorithmRows},
	{"Heap", heapRows},
	{"Middleware", middlewareRows},
	{"Redis", redisRows},
	{"Envoy", envoyRows},
	{"Proxy", proxyRows},
	{"Replay", replayRows},
}

func main() {
	flag.Parse()
	logging.Disable()
	slog.SetDefault(slog.New(slog.DiscardHandler))
	log.SetOutput(os.Stderr)
	wanted, err := regexp.Compile("(?i)" + *only)
	if err != nil {
		log.Fatal(err)
	}
	if *profile != "" {
		f, err := os.Create(*profile)
		must(err)
		must(pprof.StartCPUProfile(f))
		defer pprof.StopCPUProfile()
	}
	if *soakFor > 0 {
		within(soak)
		return
	}
	for _, s := range sections {
		within(func(b *bed) {
			heading := fmt.Sprintf("\n### %s\n\n%s", s.name, tableHead)
			for _, r := range s.rows(b) {
				if wanted.MatchString(s.name + "/" + r.name) {
					fmt.Println(heading + r.measure())
					heading = ""
				}
			}
		})
	}
}

// must ends the run, by a panic so that servers are stopped on the way out.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func made[T any](v T, err error) T {
	must(err)
	return v
}
