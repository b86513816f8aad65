package mcp

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/internal/recorder"
)

// A Daemon is where a [Bridge] sends calls.
type Daemon struct {
	// URL is its root, with no final slash.
	URL string
	// Key is the owner's token, or a tenant's key.
	Key string
	// Transport, unless nil, is how to reach it.
	Transport http.RoundTripper
}

// A Bridge offers a daemon's tools on a pair of streams. It answers all but the
// calls themselves, so a client never waits for the daemon to start, and does
// not notice when it is replaced.
type Bridge struct {
	// Auto, if set before Serve, describes the sessions that gateway_act opens for this client.
	Auto recorder.Auto

	version string
	tools   []tool
	find    func(context.Context) (Daemon, error)
	// client is this bridge's identity, under every daemon that it meets.
	client string
	http   *http.Client
}

// NewBridge offers the groups and tools that a list names, or the default ones if it is empty.
// It asks find for the daemon before each call.
func NewBridge(version, list string, find func(context.Context) (Daemon, error)) (*Bridge, error) {
	tools, err := choose(catalogue(), list)
	if err != nil {
		return nil, err
	}
	return &Bridge{version: version, tools: tools, find: find, client: rand.Text(), http: &http.Client{
		// The key goes to the daemon alone: through no proxy, and after no redirect.
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Serve answers until ctx is done, or in has ended and its requests have their answers.
func (b *Bridge) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	dashboard := func(ctx context.Context) (string, error) {
		daemon, err := b.find(ctx)
		return daemon.URL + "/", err
	}
	// A call in flight ends with ctx. The SDK would wait for it.
	use := func(call context.Context, t tool, arguments json.RawMessage) (string, error) {
		call, cancel := context.WithCancel(call)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		return b.use(call, t, arguments)
	}
	return newServer(b.version, b.tools, use, dashboard).Run(ctx, newStreams(in, out, b.writes))
}

func (b *Bridge) writes(name string) bool {
	return slices.ContainsFunc(b.tools, func(t tool) bool { return t.name == name && !t.group.readOnly })
}

// errNoAnswer means that the daemon went away, perhaps after it did the work.
var errNoAnswer = errors.New("amp did not answer")

func (b *Bridge) use(ctx context.Context, t tool, arguments json.RawMessage) (string, error) {
	text, err := b.forward(ctx, t, arguments)
	cause, _ := errors.AsType[*net.OpError](err)
	neverSent := cause != nil && cause.Op == "dial"
	if errors.Is(err, errNoAnswer) && (t.group.repeatable || neverSent) && ctx.Err() == nil {
		return b.forward(ctx, t, arguments)
	}
	return text, err
}

// forward makes one call. The daemon keeps no session, so it needs no handshake.
func (b *Bridge) forward(ctx context.Context, t tool, arguments json.RawMessage) (string, error) {
	daemon, err := b.find(ctx)
	if err != nil {
		return "", err
	}
	var message bytes.Buffer
	encoder := json.NewEncoder(&message)
	encoder.SetEscapeHTML(false) // Escapes could take a message past its limit.
	err = encoder.Encode(map[string]any{
		"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": sdk.CallToolParamsRaw{Name: t.name, Arguments: arguments},
	})
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, daemon.URL+"/mcp?client="+b.client+"&tools="+t.name, &message)
	if err != nil {
		return "", err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	request.Header.Set(recorder.AutoHeader, b.Auto.Encode())
	if daemon.Key != "" {
		request.Header.Set("Authorization", "Bearer "+daemon.Key)
	}
	client := *b.http
	client.Transport = cmp.Or(daemon.Transport, client.Transport)
	response, err := client.Do(request)
	if err != nil {
		return "", fmt.Errorf("%w at %s: %w", errNoAnswer, daemon.URL, errors.Unwrap(err))
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxMessageBytes))
	if err != nil {
		return "", fmt.Errorf("%w at %s: %w", errNoAnswer, daemon.URL, err)
	}
	return readAnswer(daemon, response.StatusCode, gjson.ParseBytes(answer))
}

func readAnswer(daemon Daemon, status int, answer gjson.Result) (string, error) {
	text := answer.Get("result.content.0.text")
	switch {
	case status == http.StatusUnauthorized:
		return "", fmt.Errorf("the amp at %s refused the key: set AGENTLENS_API_KEY to a project's key, or to what `amp token` prints there", daemon.URL)
	case text.Str == errStopping.Error():
		return "", fmt.Errorf("%w: %w", errNoAnswer, errStopping)
	case !text.Exists():
		reason := cmp.Or(answer.Get("error.message").Str, answer.Get("error").Str, strings.ToLower(http.StatusText(status)))
		return "", fmt.Errorf("%s answered %d with no result: %s", daemon.URL, status, reason)
	case answer.Get("result.isError").Bool():
		return "", errors.New(text.Str)
	}
	return text.Str, nil
}
