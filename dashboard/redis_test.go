package dashboard

import (
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/redisstore"
)

func instance(t *testing.T, redis *testbed.Redis) (*rig, *weir.Limiter, http.Handler) {
	store, err := redisstore.Open(redis.URL(), redisstore.WithTimeout(testbed.Patience), redisstore.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	r := newRig(t)
	l := r.limiter("login", login, weir.WithStore(store))
	return r, l, r.Handler(Local(), Limiters(l))
}

func TestAResetLiftsALockoutEverywhereWithinASecond(t *testing.T) {
	redis := testbed.StartRedis(t)
	here, hereLimiter, h := instance(t, redis)
	there, thereLimiter, _ := instance(t, redis)
	if here.send(hereLimiter, "alice", 5) || there.send(thereLimiter, "alice", 5) {
		t.Fatal("alice is not locked out on both")
	}
	ask(t, h, admin.ResetPath, admin.Question{Rule: "login", Key: "alice"})
	if !here.send(hereLimiter, "alice", 1) {
		t.Error("alice is still locked out where she was reset")
	}
	there.clock.Add(time.Second)
	if !there.send(thereLimiter, "alice", 1) {
		t.Error("a second later, alice is still locked out on the other instance")
	}
}

func TestAnOutageIsShownAndAResetDuringItSaysHowFarItWent(t *testing.T) {
	redis := testbed.StartRedis(t)
	r, l, h := instance(t, redis)
	r.send(l, "alice", 3)
	if s := look(t, h, "").Store; s.Down || !strings.Contains(s.Redis, redis.Addr) {
		t.Errorf("before the outage: %+v", s)
	}
	redis.Kill()
	r.send(l, "bob", 1)
	o := look(t, h, "")
	if s := o.Selected.Offenders[0].State; !o.Store.Down || o.Store.Fallback != "local" || !s.LockedOut || !s.Degraded {
		t.Errorf("during the outage: %+v, %+v", o.Store, s)
	}
	w := serve(h, http.MethodPost, admin.ResetPath, `{"rule":"login","key":"alice"}`)
	if w.Code != http.StatusServiceUnavailable || !strings.Contains(w.Body.String(), "this instance only") || !r.send(l, "alice", 1) {
		t.Errorf("the reset gave %d %s", w.Code, w.Body)
	}
}
