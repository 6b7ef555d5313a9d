package testbed

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Cluster is a Redis Cluster of three primaries, with a third of the slots each.
type Cluster struct {
	Primaries []*Redis
}

// StartCluster starts a cluster and waits until it serves.
func StartCluster(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{}
	for i := range 3 {
		node := c.addNode(t)
		var slots []int
		for slot := i * 16384 / 3; slot < (i+1)*16384/3; slot++ {
			slots = append(slots, slot)
		}
		must(t, node.Client(t).ClusterAddSlots(t.Context(), slots...).Err())
		c.Primaries = append(c.Primaries, node)
	}
	for _, node := range c.Primaries {
		client := node.Client(t)
		Eventually(t, "the cluster to form", func() bool {
			info := client.ClusterInfo(t.Context()).Val()
			return strings.Contains(info, "cluster_state:ok") && strings.Contains(info, "cluster_slots_ok:16384")
		})
	}
	return c
}

func (c *Cluster) addNode(t testing.TB) *Redis {
	t.Helper()
	// A node talks to its peers on its own port plus 10,000.
	node := &Redis{dir: t.TempDir(), Addr: freeAddr(t, 10_000), args: []string{
		"--cluster-enabled", "yes", "--cluster-node-timeout", "2000", "--cluster-require-full-coverage", "no", "--repl-diskless-sync-delay", "0",
	}}
	node.Restart(t)
	host, port, _ := net.SplitHostPort(node.Addr)
	for _, known := range c.Primaries {
		must(t, known.Client(t).ClusterMeet(t.Context(), host, port).Err())
	}
	return node
}

// AddReplica gives primary a replica, and waits until it could take over.
func (c *Cluster) AddReplica(t testing.TB, primary *Redis) *Redis {
	t.Helper()
	node := c.addNode(t)
	client, id := node.Client(t), primary.NodeID(t)
	Eventually(t, "the replica to join", func() bool { return client.Do(t.Context(), "cluster", "replicate", id).Err() == nil })
	node.awaitSync(t)
	for _, p := range c.Primaries {
		client := p.Client(t)
		Eventually(t, "the replica to be known", func() bool { return strings.Contains(client.ClusterNodes(t.Context()).Val(), "slave "+id) })
	}
	return node
}

// URL returns the cluster's redis+cluster:// URL.
func (c *Cluster) URL() string { return "redis+cluster://" + strings.Join(c.Addrs(), ",") }

// Addrs returns the primaries' addresses.
func (c *Cluster) Addrs() (addrs []string) {
	for _, node := range c.Primaries {
		addrs = append(addrs, node.Addr)
	}
	return addrs
}

// NodeID returns the server's name in its cluster.
func (r *Redis) NodeID(t testing.TB) string {
	t.Helper()
	id, err := r.Client(t).Do(t.Context(), "cluster", "myid").Text()
	must(t, err)
	return id
}

func (r *Redis) awaitSync(t testing.TB) {
	t.Helper()
	client := r.Client(t)
	Eventually(t, "the replica to catch up", func() bool {
		return strings.Contains(client.Info(t.Context(), "replication").Val(), "master_link_status:up")
	})
}

// StartSentinel gives primary a replica and a Sentinel that knows both as
// "main". It returns the Sentinel's URL and the replica.
func StartSentinel(t testing.TB, primary *Redis) (url string, replica *Redis) {
	t.Helper()
	host, port, _ := net.SplitHostPort(primary.Addr)
	must(t, primary.Client(t).ConfigSet(t.Context(), "repl-diskless-sync-delay", "0").Err())
	replica = StartRedis(t, "--replicaof", host, port)
	replica.awaitSync(t)

	addr, dir := FreeAddr(t), t.TempDir()
	_, ownPort, _ := net.SplitHostPort(addr)
	config := filepath.Join(dir, "sentinel.conf")
	must(t, os.WriteFile(config, []byte(strings.Join([]string{
		"bind 127.0.0.1", "port " + ownPort, "dir " + dir,
		"sentinel monitor main " + host + " " + port + " 1",
		"sentinel down-after-milliseconds main 1500",
		"sentinel failover-timeout main 3000",
	}, "\n")), 0o600))
	sentinel := &Redis{Addr: addr, Process: Start(t, exec.Command(Program(t, "redis-server"), config, "--sentinel"))}
	Eventually(t, "the Sentinel to find the replica", func() bool { return strings.Contains(sentinel.Output(), "+slave") })
	return "redis+sentinel://" + addr + "/main", replica
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
