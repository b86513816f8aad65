package audit

import (
	"errors"
	"net/http"

	"github.com/agent-monitor-proxy/amp/internal/ingest"
)

func (a api) importLogs(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Files []ingest.File `json:"files"`
	}
	if err := decode(r, &request); err != nil {
		fail(w, r, err)
		return
	}
	switch result, err := a.Ingester.Import(r.Context(), writerOf(r), request.Files); {
	case errors.Is(err, ingest.ErrNoValidFile):
		send(w, http.StatusBadRequest, map[string]any{"error": err.Error(), "rejected_files": result.RejectedFiles})
	case err != nil:
		fail(w, r, withIngestStatus(err))
	default:
		reply(w, struct {
			ingest.Imported
			Guidance string `json:"guidance"`
		}{result, "To add an agent's raw log to this session, post it to /api/import/raw-merge."})
	}
}

func (a api) mergeIntoSet(r *http.Request) (any, error) {
	var request struct {
		ingest.Request
		ImportSetID     string `json:"import_set_id"`
		TargetSessionID string `json:"target_session_id"`
	}
	if err := decode(r, &request); err != nil {
		return nil, err
	}
	if request.ImportSetID == "" || request.TargetSessionID == "" {
		return nil, badRequest("import_set_id and target_session_id are required")
	}
	request.MergeSessionID = request.TargetSessionID
	result, err := a.Ingester.MergeIntoSet(r.Context(), writerOf(r), request.ImportSetID, request.Request)
	return struct {
		ingest.Result
		Guidance string `json:"guidance"`
	}{result, "Events from before the session's start or after its end are left out."}, withIngestStatus(err)
}
