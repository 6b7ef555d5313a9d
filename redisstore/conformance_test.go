package redisstore_test

import (
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/storetest"
	"github.com/weir/weir/internal/testbed"
	"github.com/weir/weir/redisstore"
)

func TestConforms(t *testing.T) {
	client := testbed.StartRedis(t).Client(t)
	storetest.Run(t, func(*testing.T) weir.Store { return redisstore.New(client, patient) })
}

func TestConformsOnCluster(t *testing.T) {
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: testbed.StartCluster(t).Addrs()})
	defer client.Close()
	storetest.Run(t, func(*testing.T) weir.Store { return redisstore.New(client, patient) })
}
