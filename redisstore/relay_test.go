package redisstore_test

import (
	"bytes"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// relay is the network between a client and a real Redis, with faults.
type relay struct {
	addr      string
	cut       atomic.Bool  // connections are closed as they come
	loseReply atomic.Bool  // the next reply is swallowed, and its connection closed
	delay     atomic.Int64 // of each script run
	replies   sync.RWMutex
}

func newRelay(t *testing.T, target string) *relay {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = l.Close() })
	r := &relay{addr: l.Addr().String()}
	go func() {
		for {
			client, err := l.Accept()
			if err != nil {
				return
			}
			go r.serve(client, target)
		}
	}()
	return r
}

func (r *relay) serve(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		defer client.Close()
		pass(client, server, func([]byte) bool {
			r.replies.RLock()
			defer r.replies.RUnlock()
			return !r.loseReply.Swap(false)
		})
	}()
	pass(server, client, func(data []byte) bool {
		if bytes.Contains(data, []byte("evalsha")) {
			time.Sleep(time.Duration(r.delay.Load()))
		}
		return !r.cut.Load()
	})
}

func pass(to io.Writer, from io.Reader, gate func([]byte) bool) {
	buf := make([]byte, 1<<16)
	for {
		n, err := from.Read(buf)
		if err != nil || !gate(buf[:n]) {
			return
		}
		if _, err := to.Write(buf[:n]); err != nil {
			return
		}
	}
}

func (r *relay) holdReplies() (release func()) {
	r.replies.Lock()
	return r.replies.Unlock
}
