package server

import (
	"fmt"
	"net"
	"testing"
)

func TestLocalhostIsBoundOnBothFamilies(t *testing.T) {
	probe, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skip("no IPv6:", err)
	}
	defer probe.Close()
	_, err = Listen("127.0.0.1", probe.Addr().(*net.TCPAddr).Port)
	contains(t, fmt.Sprint(err), "is in use")

	listeners, err := Listen("localhost", 0)
	must(t, err)
	var addrs []string
	for _, l := range listeners {
		defer l.Close()
		addrs = append(addrs, l.Addr().String())
	}
	port := listeners[0].Addr().(*net.TCPAddr).Port
	equal(t, "addresses", addrs, []string{fmt.Sprint("127.0.0.1:", port), fmt.Sprint("[::1]:", port)})
}

func TestTakenPortGetsAClearError(t *testing.T) {
	other, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer other.Close()
	port := other.Addr().(*net.TCPAddr).Port
	_, err = Listen("127.0.0.1", port)
	contains(t, fmt.Sprint(err), fmt.Sprintf("port %d is in use", port))
}

func TestServeEndsWhenAListenerFails(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	l.Close()
	contains(t, fmt.Sprint(newFixture(Options{}).Serve(t.Context(), l)), "serve on 127.0.0.1")
}
