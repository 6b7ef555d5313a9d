//go:build unix

package proxy

import (
	"errors"
	"net"
	"syscall"
)

const canProbe = true

// newProbe returns a function that reports, without waiting, whether a TCP
// socket is open and has nothing to read. If not, a byte of it may be lost.
func newProbe(socket net.Conn) func() bool {
	raw, err := socket.(*net.TCPConn).SyscallConn()
	var (
		one   [1]byte
		quiet bool
	)
	read := func(fd uintptr) {
		_, err := syscall.Read(int(fd), one[:])
		quiet = errors.Is(err, syscall.EAGAIN)
	}
	return func() bool { return err == nil && raw.Control(read) == nil && quiet }
}
