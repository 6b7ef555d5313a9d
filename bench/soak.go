package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/internal/weirtest"
)

const (
	soakStages  = 10
	soakCallers = 16
	soakKeys    = 20_000_000
	soakCap     = 16 << 20
	blocked     = "192.0.2.1"
)

const soakPolicy = `trusted_proxies: [127.0.0.1]
rules:
  - {name: everyone, key: global, limit: %d/s}
  - {name: per-address, limit: 20/10s}
  - {name: per-key, key: "header:X-API-Key", limit: 50/10s, algorithm: sliding_window}
  - {name: trial, limit: 2/s, algorithm: fixed_window, shadow: true}
  - {name: exports, match: {path: /export}, key: global, limit: 8, algorithm: concurrency}
  - {name: login, match: {path: /login}, limit: 3/10s, algorithm: sliding_log, count_status: [401], lockout: 1h}
`

// soak runs a real proxy on Redis under mixed load, reloading its rules every
// two seconds and restarting Redis half way. Beside it, a capped memory store
// meets 20 million different keys. One key of each must stay blocked.
func soak(b *bed) {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "wrong" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	b.Cleanup(app.Close)
	redis, config := testbed.StartRedis(b), weirtest.File(b, "weir.yaml", fmt.Sprintf(soakPolicy, 100_000))
	server := weirtest.Serve(b, "--config", config, "--store", redis.URL(), "--upstream", app.URL, "--max-memory", strconv.Itoa(soakCap))
	s := &soaker{url: server.URL, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 2 * soakCallers}}}
	for range 4 { // one more than the limit
		s.get("/login?wrong", blocked, "")
	}
	store := weir.NewMemoryStore(soakCap)
	capped := made(weir.New("capped", weir.Limit{Count: 10, Per: day}, weir.WithStore(store)))
	made(capped.AllowN(ctx, blocked, 10))

	fmt.Println("| stage | requests | p99 | server's RSS | goroutines | reloads | store errors | keys so far | capped store |\n|---|---|---|---|---|---|---|---|---|")
	for stage := range soakStages {
		end := time.Now().Add(*soakFor / soakStages)
		var wg sync.WaitGroup
		took := make([][]time.Duration, soakCallers)
		for c := range took {
			wg.Go(func() { took[c] = s.mixedLoad(end) })
		}
		wg.Go(func() { newKeys(capped, stage*soakKeys/soakStages, end) })
		if stage == soakStages/2 {
			wg.Go(func() {
				must(redis.Client(b).Save(ctx).Err())
				redis.Kill()
				time.Sleep(*soakFor / 200)
				redis.Restart(b)
			})
		}
		for i := 0; time.Now().Before(end); i++ {
			if i%20 == 0 {
				must(os.WriteFile(config, fmt.Appendf(nil, soakPolicy, 100_000+rand.IntN(1e6)), 0o600))
			}
			if status := s.get("/login", blocked, ""); status != http.StatusTooManyRequests || allow(capped)(blocked) {
				panic(fmt.Sprint("a blocked key got through: ", status))
			}
			time.Sleep(100 * time.Millisecond)
		}
		wg.Wait()
		all, metric := slices.Concat(took...), s.scrape(server.AdminURL)
		slices.Sort(all)
		fmt.Printf("| %d | %d | %.1f ms | %.0f MB | %.0f | %.0f | %.0f | %d million | %.1f MB |\n", stage+1, len(all), all[len(all)*99/100].Seconds()*1e3,
			metric("process_resident_memory_bytes")/1e6, metric("go_goroutines"), metric("weir_reloads_total"), metric("weir_store_errors_total"),
			(stage+1)*soakKeys/soakStages/1e6, float64(store.Stats().Bytes)/1e6)
	}
}

// newKeys spreads a stage's share of the keys evenly until end.
func newKeys(l *weir.Limiter, first int, end time.Time) {
	const steps = 2000
	const each = soakKeys / soakStages / steps
	for step := range steps {
		for i := range each {
			if !allow(l)(user(first + step*each + i)) {
				panic("a new key was denied")
			}
		}
		time.Sleep(time.Until(end) / time.Duration(steps-step))
	}
}

type soaker struct {
	url    string
	client *http.Client
}

func (s *soaker) get(path, address, key string) int {
	r := made(http.NewRequest(http.MethodGet, s.url+path, nil))
	r.Header.Set("X-Forwarded-For", address)
	r.Header.Set("X-API-Key", key)
	response := made(s.client.Do(r))
	defer response.Body.Close()
	made(io.Copy(io.Discard, response.Body))
	return response.StatusCode
}

// mixedLoad is a few heavy clients among a great many that come once.
func (s *soaker) mixedLoad(end time.Time) (took []time.Duration) {
	for ; time.Now().Before(end); time.Sleep(5 * time.Millisecond) {
		address, key, paths := fmt.Sprintf("2001:db8:%x:%x::1", rand.N(1<<16), rand.N(1<<16)), user(rand.Int()), []string{"/", "/", "/export", "/login"}
		if heavy := rand.IntN(200); heavy < 50 {
			address, key, paths[0] = fmt.Sprint("198.18.0.", heavy), user(heavy), "/login?wrong"
		}
		started := time.Now()
		if status := s.get(paths[rand.IntN(len(paths))], address, key); status >= http.StatusInternalServerError {
			panic(fmt.Sprint("status ", status))
		}
		took = append(took, time.Since(started))
	}
	return took
}

// scrape returns a way to read a metric, summed over its labels.
func (s *soaker) scrape(admin string) func(name string) float64 {
	response := made(s.client.Get(admin + "/metrics"))
	defer response.Body.Close()
	text := string(made(io.ReadAll(response.Body)))
	return func(name string) (sum float64) {
		for _, m := range regexp.MustCompile(`(?m)^`+name+`(?:\{.*\})? (\S+)$`).FindAllStringSubmatch(text, -1) {
			sum += made(strconv.ParseFloat(m[1], 64))
		}
		return sum
	}
}
