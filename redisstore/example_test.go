package redisstore_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir"
	"github.com/weir/weir/redisstore"
)

func Example() {
	client := redis.NewClient(&redis.Options{Addr: "127.0.0.1:6379"})
	login, err := weir.New("login",
		weir.Limit{Algorithm: weir.SlidingLog, Count: 5, Per: 15 * time.Minute, Lockout: time.Hour},
		weir.WithStore(redisstore.New(client)))
	if err != nil {
		log.Fatal(err)
	}
	d, err := login.Allow(context.Background(), "alice")
	fmt.Println(d.Allowed, err)
}
