package codex

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
)

func TestALaunchConfigPastTheLimitIsRefused(t *testing.T) {
	for size, want := range map[int]string{4 << 20: "<nil>", 4<<20 + 1: "4 MiB"} {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, bytes.Repeat([]byte("#"), size), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := (launchConfig{}).addFile(path); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

func TestAMessagePastTheLimitEndsTheControlConnection(t *testing.T) {
	t.Chdir(t.TempDir()) // A socket's path may not be long.
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", "socket")
	if err != nil {
		t.Fatal(err)
	}
	daemon := &httptest.Server{Listener: listener, Config: &http.Server{ReadHeaderTimeout: time.Minute}}
	daemon.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			defer func() { _ = conn.CloseNow() }()
			message := make([]byte, 32<<20+1)
			_ = conn.Write(t.Context(), websocket.MessageText, message[1:])
			_ = conn.Write(t.Context(), websocket.MessageText, message)
		}
	})
	daemon.Start()
	defer daemon.Close()
	conn, err := dialControl(t.Context(), "socket")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.CloseNow() }()
	for _, want := range []error{nil, websocket.ErrMessageTooBig} {
		_, message, err := conn.Reader(t.Context())
		if err == nil {
			_, err = io.Copy(io.Discard, message)
		}
		if !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
	}
}
