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
	"net/http"
	"slices"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/internal/api/internal/fault"
	"github.com/agent-monitor-proxy/amp/internal/httpio"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/recorder"
	"github.com/agent-monitor-proxy/amp/server"
)

const (
	maxMessageBytes = 4 << 20
	maxClientBytes  = recorder.MaxNameBytes
	sessionHeader   = "Mcp-Session-Id"
)

var errStopping = errors.New("amp is stopping: call again")

// Routes returns the route of /mcp.
//
// It keeps nothing between requests. So a session takes no memory, needs no
// expiry, and goes on after the daemon has been restarted.
func Routes(opts Options) []server.Route {
	tools := sync.OnceValue(catalogue) // A daemon that is never asked makes no schemas.
	route := func(method string, handler http.HandlerFunc) server.Route {
		return server.Route{Method: method, Path: "/mcp", Access: server.AccessHistory, Tenants: true, MaxBody: maxMessageBytes, Handler: handler}
	}
	return []server.Route{
		route(http.MethodPost, func(w http.ResponseWriter, r *http.Request) { serve(w, r, opts, tools()) }),
		// To a client, the router's 404 would mean that its session is lost.
		route(http.MethodGet, serveOnlyPost),
		route(http.MethodDelete, serveOnlyPost),
	}
}

func serve(w http.ResponseWriter, r *http.Request, opts Options, tools []tool) {
	tools, err := choose(tools, r.URL.Query().Get("tools"))
	if err != nil {
		httpio.Refuse(w, http.StatusBadRequest, "tools: "+err.Error())
		return
	}
	c := call{Caller: server.CallerOf(r.Context()), client: cmp.Or(r.URL.Query().Get("client"), r.Header.Get(sessionHeader)), amp: opts}
	if !c.MayReport() {
		tools = slices.DeleteFunc(tools, func(t tool) bool { return !t.group.readOnly })
	}
	c.auto = recorder.DecodeAuto(r.Header.Get(recorder.AutoHeader))
	if len(c.client) > maxClientBytes {
		httpio.Refuse(w, http.StatusBadRequest, fmt.Sprintf("The client's name or session id is over the limit of %d bytes", maxClientBytes))
		return
	}
	message, err := io.ReadAll(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		httpio.Refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("Request body is over the limit of %d bytes", maxMessageBytes))
		return
	} else if err != nil {
		httpio.Refuse(w, http.StatusBadRequest, "The request could not be read: "+err.Error())
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(message))
	switch gjson.GetBytes(message, "method").Str {
	case "initialize":
		w.Header().Set(sessionHeader, rand.Text())
	case "tools/call": // To offer a tool costs more than most calls do.
		name := gjson.GetBytes(message, "params.name").Str
		tools = slices.DeleteFunc(tools, func(t tool) bool { return t.name != name })
	}

	// The request's own context ends a query whose client has gone.
	use := func(_ context.Context, t tool, arguments json.RawMessage) (string, error) {
		text, err := t.run(r.Context(), c, arguments)
		if err != nil && r.Context().Err() != nil {
			err = errStopping
		} else if keeper.IsFault(err) {
			err = errors.New(fault.Tell(c.Caller, err))
		}
		return text, err
	}
	dashboard := func(context.Context) (string, error) { return server.Origin(r) + "/", nil }
	offered := newServer(opts.Version, tools, use, dashboard)
	sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return offered }, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, PropagateRequestCancellation: true,
		DisableLocalhostProtection: true, // The server's guard has judged Host, as for every route.
	}).ServeHTTP(w, r)
}

func serveOnlyPost(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Allow", http.MethodPost)
	httpio.Refuse(w, http.StatusMethodNotAllowed, "This is an MCP server on Streamable HTTP: it takes messages by POST, and sends none unasked")
}
