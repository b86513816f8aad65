package intercept

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
)

func TestTheCacheOfLeavesStartsAgainWhenFull(t *testing.T) {
	ca, err := openCA("", []string{"a.test"})
	succeed(t, err)
	for i := range 257 {
		_, err := ca.leaf(fmt.Sprint(i, ".a.test"), time.Now())
		succeed(t, err)
		if len(ca.leaves) != i%256+1 {
			t.Fatalf("%d leaves are cached after %d hosts", len(ca.leaves), i+1)
		}
	}
}

func TestASocketMessagePastTheLimitClosesIt(t *testing.T) {
	r := newRig(t, echoSocket(make(chan error, 3)))
	conn := openSocket(t, viaBaseURL, r)
	go func() { _ = conn.Write(t.Context(), websocket.MessageBinary, make([]byte, 64<<20+1)) }() // The close may cut it.
	if _, _, err := conn.Read(t.Context()); websocket.CloseStatus(err) != websocket.StatusMessageTooBig {
		t.Errorf("got %v, want code 1009", err)
	}
}

func TestABodyPastTheLimitPassesWholeWithoutItsHint(t *testing.T) {
	gate := hintingGate()
	r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		_, _ = fmt.Fprint(w, size)
	}, gate.install)
	body := afterATool + strings.Repeat(" ", 64<<20+1-len(afterATool))
	wantAnswer(t, 200, fmt.Sprint(len(body)))(postTo(t, r.directClient(t), "http://"+r.addr+"/anthropic/v1/messages", body))
}
