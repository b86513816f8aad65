package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/forward"
	"github.com/agent-monitor-proxy/amp/internal/history"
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
		writeJSON(w, http.StatusOK, nil)
		return
	}
	status, err := h.Forwarder.Status(r.Context())
	if err != nil {
		writeError(w, http.StatusServiceUnavailable, err.Error())
		return
	}
	writeJSON(w, http.StatusOK, status)
}

func (h *receiver) serveRecords(w http.ResponseWriter, r *http.Request) {
	if h.Keeper == nil {
		writeError(w, http.StatusNotImplemented, "This amp keeps no history, and so is no hub")
		return
	}
	var request forward.Records[json.RawMessage]
	if !readJSON(w, r, &request) {
		return
	}
	if len(request.Changes) > forward.MaxChanges {
		writeError(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("A request may have %d changes", forward.MaxChanges))
		return
	}
	if err := request.Check(); err != nil {
		writeError(w, http.StatusBadRequest, "Bad request: "+err.Error())
		return
	}
	receipt, err := h.receive(r.Context(), server.CallerOf(r.Context()).Tenant, request)
	if err != nil {
		h.Log.Warn("forwarded records were not stored", zap.String("host", request.Host), zap.Error(err))
		writeUnavailable(w)
		return
	}
	writeJSON(w, http.StatusOK, receipt)
}

func (h *receiver) receive(ctx context.Context, tenant string, request forward.Records[json.RawMessage]) (receipt forward.Receipt, err error) {
	store, err := h.Keeper.Store(ctx)
	if err != nil {
		return receipt, err
	}
	own, err := store.Machine(ctx, "")
	if err != nil {
		return receipt, err
	}
	if receipt.Hubs = []string{own.ID}; h.Forwarder != nil {
		receipt.Hubs = append(receipt.Hubs, h.Forwarder.Hubs()...)
	}
	d := &history.Delivery{Tenant: tenant, Host: request.Host, Stream: request.Stream, Follows: request.Follows, After: request.After, Through: request.Through}
	if d.After == d.Through || slices.Contains(receipt.Hubs, request.Machine) {
		receipt.Reached, err = store.Standing(ctx, d)
		return receipt, err
	}
	select {
	case h.turns <- struct{}{}:
		defer func() { <-h.turns }()
	case <-ctx.Done():
		return receipt, ctx.Err()
	}
	d.Changes = make([]history.Change, 0, len(request.Changes))
	for _, sent := range request.Changes {
		if change, err := h.changeOf(sent, d); err == nil {
			d.Changes = append(d.Changes, change)
		} else {
			receipt.Refused, receipt.Reason = receipt.Refused+1, cmp.Or(receipt.Reason, fmt.Sprintf("%.200s", err))
		}
	}
	err = h.Keeper.Deliver(ctx, d)
	receipt.Reached = d.Reached
	return receipt, err
}

var storedKinds = []event.Kind{
	event.KindSession, event.KindPrompt, event.KindReply, event.KindModelCall, event.KindToolCall, event.KindTurnEnd, event.KindSpan, event.KindNote,
}

// changeOf trusts the sender for nothing: the record gets the key's tenant, and this amp's own redaction and limits.
func (h *receiver) changeOf(sent json.RawMessage, d *history.Delivery) (c history.Change, err error) {
	if err := json.Unmarshal(sent, &c); err != nil {
		return c, err
	}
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
	return c, forward.CheckName("a session's host", r.Session.Host)
}
