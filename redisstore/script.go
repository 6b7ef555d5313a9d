package redisstore

import (
	"context"
	"embed"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/algo"
)

//go:embed lua
var luaFiles embed.FS

var algorithmFiles = [...]string{
	algo.TokenBucket:   "bucket",
	algo.SlidingLog:    "log",
	algo.SlidingWindow: "sliding",
	algo.FixedWindow:   "fixed",
	algo.Concurrency:   "concurrency",
}

// kinds is a set of algorithms, one bit each.
type kinds uint8

// program is the Lua for one set of algorithms. Redis defines a script's
// functions anew on every run, so a batch gets only those that it uses.
type program struct{ source, hash string }

var programs = sync.OnceValue(func() (all [1 << len(algorithmFiles)]*program) {
	for set := range all {
		source := assemble(kinds(set))
		all[set] = &program{source, redis.NewScript(source).Hash()}
	}
	return all
})

// assemble keeps small what every run must do, which is to allocate each function
// and each variable that one of them shares. So what a plain take does not need
// stands in a function that shares none.
func assemble(set kinds) string {
	always, sometimes := lua("names")+lua("prelude"), lua("names")+lua("side")
	if set&(1<<algo.SlidingLog) != 0 {
		always += lua("side")
	}
	for kind, file := range algorithmFiles {
		if set>>kind&1 != 0 {
			first, rest, _ := strings.Cut(lua(file), "-- Only general.lua needs the rest.")
			always, sometimes = always+first, sometimes+rest
		}
	}
	return always + "local function general(args, clock, values, expires, reply, algorithms, expiry)\n" +
		sometimes + lua("holds") + lua("record") + lua("general") + "end\n" + lua("main")
}

func lua(name string) string {
	text, err := luaFiles.ReadFile("lua/" + name + ".lua")
	if err != nil {
		panic(err)
	}
	return string(text)
}

// once is a command that go-redis must not resend. After a lost reply the
// script may have run, and running it again would charge twice.
type once struct{ *redis.StringCmd }

func (once) NoRetry() bool { return true }

// script is one run of a program: calls whose keys share a cluster slot.
type script struct {
	calls []*call
	cmd   once
}

// prepare makes the command: by hash, or with the source if Redis lacks it.
func (s *script) prepare(ctx context.Context, withSource bool) {
	var set kinds
	for _, c := range s.calls {
		set |= c.kinds
	}
	p := programs()[set]
	args := packScript(s.calls)
	if args[0], args[1] = "evalsha", p.hash; withSource {
		args[0], args[1] = "eval", p.source
	}
	s.cmd = once{redis.NewStringCmd(ctx, args...)}
	s.cmd.SetFirstKeyPos(3)
}

// run sends the calls in one round trip, and leaves each its reply or error.
func run(ctx context.Context, client redis.UniversalClient, calls []*call) {
	scripts := []*script{{calls: calls}}
	if len(calls) > 1 && calls[0].slot != anySlot {
		scripts = bySlot(calls)
	}
	send(ctx, client, scripts, false)
	var unknown []*script
	for _, s := range scripts {
		// After NOSCRIPT nothing has run, so sending again is safe.
		if err := s.cmd.Err(); err != nil && redis.HasErrorPrefix(err, "NOSCRIPT") {
			unknown = append(unknown, s)
		}
	}
	if unknown != nil {
		send(ctx, client, unknown, true)
	}
	for _, s := range scripts {
		reply, err := s.cmd.Result()
		splitReply(s.calls, reply, err)
	}
}

func bySlot(calls []*call) (scripts []*script) {
	of := make(map[int]*script, len(calls))
	for _, c := range calls {
		s := of[c.slot]
		if s == nil {
			s = &script{}
			of[c.slot], scripts = s, append(scripts, s)
		}
		s.calls = append(s.calls, c)
	}
	return scripts
}

func send(ctx context.Context, client redis.UniversalClient, scripts []*script, withSource bool) {
	if s := scripts[0]; len(scripts) == 1 {
		s.prepare(ctx, withSource)
		s.cmd.SetErr(client.Process(ctx, s.cmd))
		return
	}
	pipe := client.Pipeline()
	for _, s := range scripts {
		s.prepare(ctx, withSource)
		_ = pipe.Process(ctx, s.cmd) // only queues it
	}
	_, err := pipe.Exec(ctx)
	for _, s := range scripts {
		if s.cmd.Err() == nil && s.cmd.Val() == "" {
			s.cmd.SetErr(err)
		}
	}
}
