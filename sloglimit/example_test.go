package sloglimit_test

import (
	"context"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/sloglimit"
)

func Example() {
	withoutTime := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}
	denials := sloglimit.New(slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{ReplaceAttr: withoutTime})))

	login, err := weir.New("login", weir.Limit{Count: 5, Per: time.Minute, Lockout: time.Hour},
		weir.WithObserver(denials.Observer("login")))
	if err != nil {
		log.Fatal(err)
	}
	for range 1000 {
		if _, err := login.Allow(context.Background(), "alice"); err != nil {
			log.Fatal(err)
		}
	}
	// Output: level=WARN msg="key locked out" rule=login key=alice limit=5 retry_after=3600
}
