package server

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"syscall"
)

// ErrPortTaken is wrapped by [Listen] when another listener has the port.
var ErrPortTaken = errors.New("in use")

// Listen binds host and port; port 0 takes any that is free. For 127.0.0.1,
// localhost or no host it also binds ::1 where there is IPv6, so that
// "localhost" reaches amp however a client resolves it.
func Listen(host string, port int) ([]net.Listener, error) {
	if host != "" && host != "127.0.0.1" && !strings.EqualFold(host, "localhost") {
		l, err := listen(strings.Trim(host, "[]"), port)
		if err != nil {
			return nil, err
		}
		return []net.Listener{l}, nil
	}
	for attempt := 1; ; attempt++ {
		v4, err := listen("127.0.0.1", port)
		if err != nil {
			return nil, err
		}
		v6, err := listen("::1", v4.Addr().(*net.TCPAddr).Port)
		if err == nil {
			return []net.Listener{v4, v6}, nil
		}
		if !errors.Is(err, ErrPortTaken) {
			return []net.Listener{v4}, nil
		}
		// Some clients of "localhost" would reach the other program.
		v4.Close()
		if port != 0 || attempt == 10 {
			return nil, err
		}
	}
}

func listen(host string, port int) (net.Listener, error) {
	l, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if isTaken(err) {
		return nil, fmt.Errorf("port %d is %w", port, ErrPortTaken)
	}
	return l, err
}

func isTaken(err error) bool {
	const windowsAddrInUse = syscall.Errno(10048)
	return errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, windowsAddrInUse)
}
