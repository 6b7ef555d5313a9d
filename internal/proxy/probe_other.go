//go:build !unix

package proxy

import "net"

// Only on Unix can a socket be read without waiting, which direct depends on.
const canProbe = false

func newProbe(net.Conn) func() bool { return nil }
