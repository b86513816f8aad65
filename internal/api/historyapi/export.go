package historyapi

import (
	"bufio"
	"encoding/json"
	"io"
	"iter"
	"net/http"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/api/internal/fault"
	"github.com/agent-monitor-proxy/amp/internal/httpio"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/server"
)

// An export is a header, a line for each record, and a footer. Without the
// footer it is not whole, which also shows in a file that was cut later.
type (
	exportHeader struct {
		Format  string `json:"format"`
		Version int    `json:"version"`
	}
	exportFooter struct {
		Complete bool   `json:"complete"`
		Records  int    `json:"records"`
		Error    string `json:"error,omitempty"`
	}
)

func (a api) export(w http.ResponseWriter, httpRequest *http.Request) {
	r := newRequest(httpRequest)
	filter := r.filter(r.now())
	store, err := a.open(r, keeper.Records, &filter)
	if err != nil {
		fail(w, httpRequest, err)
		return
	}
	serveExport(w, httpRequest, store.Export(r.Context(), filter))
}

func serveExport(w http.ResponseWriter, r *http.Request, records iter.Seq2[event.Record, error]) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	err := writeExport(httpio.Timed{ResponseWriter: w}, server.CallerOf(r.Context()), records)
	if err != nil && r.Context().Value(http.ServerContextKey) != nil {
		// Breaking the connection makes curl and its like fail too. In
		// process there is none, and nothing would catch the panic.
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
}

func writeExport(w io.Writer, caller server.Caller, records iter.Seq2[event.Record, error]) error {
	out := bufio.NewWriterSize(w, 64<<10)
	lines := json.NewEncoder(out)
	lines.SetEscapeHTML(false)
	_ = lines.Encode(exportHeader{Format: "amp-history", Version: 1}) // it fits the buffer

	var footer exportFooter
	var failure error
	for record, err := range records {
		if err == nil {
			err = lines.Encode(record)
		}
		if err != nil {
			failure, footer.Error = err, fault.Tell(caller, err)
			break
		}
		footer.Records++
	}
	footer.Complete = failure == nil
	_ = lines.Encode(footer) // out keeps its first error for Flush
	if err := out.Flush(); err != nil {
		return err
	}
	return failure
}
