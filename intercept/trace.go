package intercept

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/provider"
)

// The headers with which a program speaks to the proxy. None is passed on.
const (
	traceHeader    = "X-Agentlens-Trace-Id"
	keyHeader      = "X-Agentlens-Api-Key"
	providerHeader = "X-Agentlens-Provider"

	maxTraceID = 128
)

// ErrUnknownKey is the error of [Options.Tenant] for a key that is no tenant's.
var ErrUnknownKey = errors.New("no project has this key")

// traceOf returns the trace that a request says it is part of, or zero. With an
// error it returns the status to refuse it with.
func (p *Proxy) traceOf(r *http.Request) (trace adapter.Origin, status int, err error) {
	id, ownKey := r.Header.Get(traceHeader), r.Header.Get(keyHeader)
	if id == "" && ownKey == "" {
		return trace, 0, nil
	}
	if !utf8.ValidString(id) || utf8.RuneCountInString(id) > maxTraceID {
		return trace, http.StatusBadRequest, fmt.Errorf("X-AgentLens-Trace-Id must be at most %d characters of UTF-8", maxTraceID)
	}
	trace = adapter.Origin{Agent: adapter.Identity{Type: event.Traced}, SessionID: id}
	key := cmp.Or(ownKey, p.opts.TenantKey)
	if key == "" || p.opts.Tenant == nil {
		return trace, 0, nil
	}
	tenant, err := p.opts.Tenant(r.Context(), key)
	switch {
	case err == nil:
		trace.Tenant = tenant
	case ownKey != "" && errors.Is(err, ErrUnknownKey):
		return trace, http.StatusUnauthorized, fmt.Errorf("X-AgentLens-Api-Key: %w", err)
	default:
		// A fault of amp's own must not stop the program.
		p.troubles.note(unknownTenant, err)
	}
	return trace, 0, nil
}

// chooseProvider is for a base URL that names none. A request that is plainly
// for Anthropic or Google goes there whatever its header says, as does its key.
func chooseProvider(path string, r *http.Request) (provider.Name, error) {
	recognised, err := provider.Recognise(path, r.URL.Query(), r.Header)
	switch named := provider.Name(strings.ToLower(r.Header.Get(providerHeader))); {
	case named == "", named == "universal", recognised == provider.Anthropic, recognised == provider.Google:
		return recognised, err
	case slices.Contains(provider.Names(), named):
		return named, nil
	}
	return "", fmt.Errorf("X-AgentLens-Provider must be universal or one of %v", provider.Names())
}
