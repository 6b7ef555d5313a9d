package server

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
)

// Resolve reads the address of a listener.
func Resolve(text string) (*net.TCPAddr, error) {
	_, port, err := net.SplitHostPort(text)
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
		return nil, errors.New("write a host and a port, such as 127.0.0.1:8080, or :8080 for all interfaces")
	}
	return net.ResolveTCPAddr("tcp", text)
}

// Listen opens a listener. Its error gives the address and the bare cause.
func Listen(addr *net.TCPAddr) (net.Listener, error) {
	l, err := net.ListenTCP("tcp", addr)
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		err = call.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", addr, err)
	}
	return l, nil
}

// URL returns where this machine reaches a listener.
func URL(l net.Listener) string {
	addr := *l.Addr().(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		addr.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + addr.String()
}
