package intercept

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/runs"
)

// A witness is a ledger that also takes evidence.
type witness struct {
	*rigLedger
	tag   string
	mu    sync.Mutex
	notes []event.Record
	news  chan event.Record
}

func newWitnessedRig(t *testing.T, run runs.Run, upstream http.HandlerFunc) (*rig, *witness) {
	w := &witness{news: make(chan event.Record, 64)}
	return newRig(t, upstream, func(o *Options, r *rig) {
		w.rigLedger, w.tag, o.Reporter = r.ledger, saveRun(t, o, run), w
	}), w
}

func (w *witness) Witness(e adapter.Evidence) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, note := range e.Notes {
		if note.Name == event.NoteConnection {
			w.news <- note
		}
		if i := slices.IndexFunc(w.notes, func(old event.Record) bool { return old.ID == note.ID }); i >= 0 {
			w.notes[i] = event.Merge(w.notes[i], note)
		} else {
			w.notes = append(w.notes, note)
		}
	}
}

// want compares some attributes of all the notes of one name, once the proxy has stopped.
func (w *witness) want(t *testing.T, name, attrs string, want ...string) (notes []event.Record) {
	t.Helper()
	var got []string
	for _, note := range w.notes {
		var values []string
		for attr := range strings.FieldsSeq(attrs) {
			values = append(values, note.Attrs[attr])
		}
		if note.Name == name {
			got, notes = append(got, strings.Join(strings.Fields(strings.Join(values, " ")), " ")), append(notes, note)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("%s notes:\n got %q\nwant %q", name, got, want)
	}
	return notes
}

func wantBytes(t *testing.T, note event.Record, attr string, body int) {
	t.Helper()
	const longestHead = 600
	if n, _ := strconv.Atoi(note.Attrs[attr]); n <= body || n > body+longestHead {
		t.Errorf("%s is %d for a body of %d", attr, n, body)
	}
}

func TestModelCallLeavesItsConnectionCredentialKindsAndServers(t *testing.T) {
	key, token := "sk-ant-api03-"+strings.Repeat("k3", 20), "ghp_"+strings.Repeat("t0", 20)
	question := fmt.Sprintf(`{"model":"m","tools":[{"name":"Read"},{"name":"mcp__jira__find"},{"name":"mcp__jira__add"}],
		"messages":[{"role":"user","content":"mcp__fake__tool %s %s"}]}`, token, strings.Repeat("word ", 2000))
	reply := `{"id":"msg_1","type":"message","model":"m","content":[{"type":"text","text":"` + strings.Repeat("so ", 1000) + `"}],"stop_reason":"end_turn"}`
	r, w := newWitnessedRig(t, runs.Run{PID: 7, AllHosts: true}, func(w http.ResponseWriter, r *http.Request) {
		drain(r)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, reply)
	})
	wantAnswer(t, http.StatusOK, reply)(postTo(t, r.client(t, w.tag), "https://api.anthropic.com/v1/messages?beta=private", question, "X-Api-Key", key))
	r.stop()

	note := w.want(t, event.NoteConnection, "host askedFor loopback blocked method path status provider",
		"127.0.0.1 api.anthropic.com true POST /v1/messages 200 anthropic")[0]
	wantBytes(t, note, "bytesOut", len(question))
	wantBytes(t, note, "bytesIn", len(reply))
	if note.Parent != "msg_1" || note.End.IsZero() {
		t.Errorf("the note is %+v", note)
	}
	w.want(t, event.NoteCredential, "kind in", "anthropic_api_key header", "github_token body")
	w.want(t, event.NoteCapability, "type name", "mcp_server jira")
	w.want(t, event.NoteProxied, "mode", "all")
	for _, secret := range []string{key, token, "private"} {
		if strings.Contains(fmt.Sprint(w.notes), secret) {
			t.Errorf("a note holds %s", secret)
		}
	}
}

func TestTunnelIsToldOfWhileOpenAndCountedExactly(t *testing.T) {
	echo, err := net.Listen("tcp", "127.0.0.1:0")
	succeed(t, err)
	defer echo.Close()
	go func() {
		if conn, err := echo.Accept(); err == nil {
			_, _ = io.Copy(io.MultiWriter(conn, conn), conn)
			_ = conn.Close()
		}
	}()
	r, w := newWitnessedRig(t, runs.Run{PID: 7}, unreached(t))
	conn, err := net.Dial("tcp", r.addr)
	succeed(t, err)
	defer conn.Close()
	login := http.Request{Header: http.Header{}}
	login.SetBasicAuth(w.tag, "x")
	_, err = fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\nProxy-Authorization: %s\r\n\r\nhello", echo.Addr(), login.Header.Get("Authorization"))
	succeed(t, err)
	if open := await(t, w.news); !open.End.IsZero() {
		t.Errorf("the open tunnel has ended: %+v", open)
	}
	succeed(t, conn.(*net.TCPConn).CloseWrite())
	_, _ = io.Copy(io.Discard, conn)
	r.stop()
	w.want(t, event.NoteConnection, "transport bytesOut bytesIn blocked method", "tunnel 5 10")
}

func TestHostThatIsNotReachedIsBlockedAndGetsNoCredential(t *testing.T) {
	r, w := newWitnessedRig(t, runs.Run{PID: 7}, unreached(t))
	r.upstream.Close()
	wantAnswer(t, http.StatusBadGateway, "")(postTo(t, r.client(t, w.tag), "https://api.anthropic.com/v1/messages", "{}", "X-Api-Key", "some-key"))
	if resp, err := r.client(t, w.tag).Get("https://" + r.upstream.Listener.Addr().String()); err == nil {
		_ = resp.Body.Close()
		t.Error("the tunnel stands")
	}
	r.stop()
	w.want(t, event.NoteConnection, "transport blocked bytesOut", "http true 0", "tunnel true 0")
	w.want(t, event.NoteCredential, "kind")
}

func TestOtherTrafficIsEvidenceOnlyOfACommandsRun(t *testing.T) {
	for _, forShell := range []bool{false, true} {
		site := httptest.NewServer(http.HandlerFunc(echoTarget))
		r, w := newWitnessedRig(t, runs.Run{ForShell: forShell}, unreached(t))
		for _, tag := range []string{w.tag, ""} {
			postTo(t, r.client(t, tag), site.URL+"/page?q=1", "")
		}
		r.stop()
		site.Close()
		if forShell {
			w.want(t, event.NoteConnection, "path")
		} else {
			w.want(t, event.NoteConnection, "transport path", "http /page")
		}
	}
}

func TestSocketIsOneConnectionWithAllItsBytes(t *testing.T) {
	message := `{"type":"response.create","tools":[{"type":"namespace","name":"mcp__docs"}],"input":"` + strings.Repeat("word ", 1000) + `"}`
	r, w := newWitnessedRig(t, runs.Run{PID: 7}, func(w http.ResponseWriter, r *http.Request) {
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			defer func() { _ = conn.CloseNow() }()
			kind, data, _ := conn.Read(r.Context())
			_ = conn.Write(r.Context(), kind, data)
		}
	})
	conn, _, err := websocket.Dial(t.Context(), "wss://api.openai.com/v1/responses", //nolint:bodyclose // Dial closes it.
		&websocket.DialOptions{HTTPClient: r.client(t, w.tag), HTTPHeader: http.Header{"Authorization": {"Bearer plain"}}})
	succeed(t, err)
	succeed(t, conn.Write(t.Context(), websocket.MessageText, []byte(message)))
	_, _, err = conn.Read(t.Context())
	succeed(t, err)
	_ = conn.CloseNow()
	r.stop()
	note := w.want(t, event.NoteConnection, "transport status", "ws 101")[0]
	wantBytes(t, note, "bytesOut", len(message))
	wantBytes(t, note, "bytesIn", len(message))
	w.want(t, event.NoteCredential, "kind in", "bearer_token header")
	w.want(t, event.NoteCapability, "name", "docs")
}
