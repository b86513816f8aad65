package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/forward"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/httpio"
	"github.com/agent-monitor-proxy/amp/internal/jsonlist"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
	"github.com/agent-monitor-proxy/amp/server"
)

// maxDeliveries is how many requests are decoded and stored at a time. More wait their turn.
const maxDeliveries = 16

// RecordOptions configure [RecordRoutes].
type RecordOptions struct {
	// Keeper is nil for an amp with no history, and Forwarder for one that forwards nothing.
	Keeper    *keeper.Keeper
	Forwarder *forward.Forwarder
	// Privacy is the value of privacy.store.
	Privacy string
	Log     *zap.Logger
}

type receiver struct {
	RecordOptions
	turns chan struct{}
	// own is read again whenever a sender only asks, as each does before it begins.
	own atomic.Pointer[history.Machine]
}

// RecordRoutes returns the route that takes records, and the one that tells how this amp's own forwarding stands.
func RecordRoutes(o RecordOptions) []server.Route {
	o.Log = cmp.Or(o.Log, zap.NewNop())
	h := &receiver{RecordOptions: o, turns: make(chan struct{}, maxDeliveries)}
	return []server.Route{
		{Method: http.MethodPost, Path: forward.RecordsPath, Access: server.AccessForward, Tenants: true, MaxBody: forward.MaxBody, Handler: h.serveRecords},
		{Method: http.MethodGet, Path: forward.StatusPath, Access: server.AccessLive, Handler: h.serveStatus},
	}
}

func (h *receiver) serveStatus(w http.ResponseWriter, r *http.Request) {
	if h.Forwarder == nil {
		httpio.Reply(w, http.StatusOK, nil)
		return
	}
	status, err := h.Forwarder.Status(r.Context())
	if err != nil {
		httpio.Refuse(w, http.StatusServiceUnavailable, err.Error())
		return
	}
	httpio.Reply(w, http.StatusOK, status)
}

func (h *receiver) serveRecords(w http.ResponseWriter, r *http.Request) {
	if h.Keeper == nil {
		httpio.Refuse(w, http.StatusNotImplemented, "This amp keeps no history, and so is no hub")
		return
	}
	data, ok := readBody(w, r, jsonlist.MaxElements)
	if !ok {
		return
	}
	select {
	case h.turns <- struct{}{}:
		defer func() { <-h.turns }()
	case <-r.Context().Done():
		writeUnavailable(w)
		return
	}
	request, unread, err := decodeRecords(data)
	if errors.Is(err, errTooMany) {
		httpio.Refuse(w, http.StatusRequestEntityTooLarge, "Too large: "+err.Error())
		return
	} else if err != nil {
		writeBadRequest(w, err)
		return
	}
	receipt, err := h.receive(r.Context(), server.CallerOf(r.Context()).Tenant, request, unread)
	if err != nil {
		h.Log.Warn("forwarded records were not stored", zap.String("host", request.Host), zap.Error(err))
		writeUnavailable(w)
		return
	}
	httpio.Reply(w, http.StatusOK, receipt)
}

// sentRecords is a request whose changes are read as C. An array drops what it has no room for, which bounds the work.
type sentRecords[C any] struct {
	forward.Records
	Sent [forward.MaxChanges + 1]*C `json:"changes"`
}

var errTooMany = fmt.Errorf("a request may have %d changes", forward.MaxChanges)

// decodeRecords also returns why each change that it left out could not be read.
// It reads them singly only if one is bad, since that takes half as long again.
func decodeRecords(data []byte) (request forward.Records, unread []error, err error) {
	var whole sentRecords[history.Change]
	if err = json.Unmarshal(data, &whole); err != nil {
		var raw sentRecords[json.RawMessage]
		if err = json.Unmarshal(data, &raw); err != nil {
			return request, nil, err
		}
		whole = sentRecords[history.Change]{Records: raw.Records}
		for i, sent := range raw.Sent {
			if sent == nil {
				continue
			}
			if err := json.Unmarshal(*sent, &whole.Sent[i]); err != nil {
				whole.Sent[i], unread = nil, append(unread, err)
			}
		}
	}
	request = whole.Records
	for _, change := range &whole.Sent {
		if change != nil {
			request.Changes = append(request.Changes, *change)
		}
	}
	if len(request.Changes)+len(unread) > forward.MaxChanges {
		return request, nil, errTooMany
	}
	return request, unread, request.Check()
}

func (h *receiver) receive(ctx context.Context, tenant string, request forward.Records, refusals []error) (receipt forward.Receipt, err error) {
	store, err := h.Keeper.Store(ctx)
	if err != nil {
		return receipt, err
	}
	own := h.own.Load()
	if own == nil || request.After == request.Through {
		machine, err := store.Machine(ctx, "")
		if err != nil {
			return receipt, err
		}
		own = &machine
		h.own.Store(own)
	}
	if receipt.Hubs = []string{own.ID}; h.Forwarder != nil {
		receipt.Hubs = append(receipt.Hubs, h.Forwarder.Hubs()...)
	}
	d := &history.Delivery{Tenant: tenant, Host: request.Host, Stream: request.Stream, Follows: request.Follows, After: request.After, Through: request.Through}
	if d.After == d.Through || slices.Contains(receipt.Hubs, request.Machine) {
		receipt.Reached, err = store.Standing(ctx, d)
		return receipt, err
	}
	d.Changes = request.Changes[:0]
	for _, sent := range request.Changes {
		if change, err := h.changeOf(sent, d); err == nil {
			d.Changes = append(d.Changes, change)
		} else {
			refusals = append(refusals, err)
		}
	}
	if receipt.Refused = len(refusals); receipt.Refused > 0 {
		receipt.Reason = fmt.Sprintf("%.200s", refusals[0])
	}
	err = h.Keeper.Deliver(ctx, d)
	receipt.Reached = d.Reached
	return receipt, err
}

var storedKinds = []event.Kind{
	event.KindSession, event.KindPrompt, event.KindReply, event.KindModelCall, event.KindToolCall, event.KindTurnEnd, event.KindSpan, event.KindNote,
}

// changeOf trusts the sender for nothing: the record gets the key's tenant, and this amp's own redaction and limits.
func (h *receiver) changeOf(c history.Change, d *history.Delivery) (history.Change, error) {
	if !slices.Contains(storedKinds, c.Record.Kind) {
		return c, fmt.Errorf("this hub knows no record of the kind %.40q", c.Record.Kind)
	}
	r := pipeline.ForStore([]event.Record{c.Record}, h.Privacy)[0]
	r.Session.Tenant, r.Session.Host = d.Tenant, cmp.Or(r.Session.Host, d.Host)
	c.Record = r
	if c.Key == 0 && (r.Kind != event.KindModelCall || r.ID+r.Call.RequestID == "") {
		return c, errors.New("a change needs a key, unless it is of a model call with an id")
	}
	if len(r.Session.Agent) > forward.MaxName {
		return c, fmt.Errorf("an agent's type is over %d bytes", forward.MaxName)
	}
	return c, forward.CheckHost("a session's host", r.Session.Host)
}
