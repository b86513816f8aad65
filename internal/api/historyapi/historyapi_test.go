package historyapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/price"
	"github.com/agent-monitor-proxy/amp/server"
)

func TestReadsNeedHistoryAccessAndChangesNeedControl(t *testing.T) {
	for _, route := range Routes(Options{}) {
		want := map[string]server.Access{http.MethodGet: server.AccessHistory, http.MethodPost: server.AccessControl}[route.Method]
		equal(t, route.Path, route.Access, want)
	}
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	r := newRig(t, call("s", 0, pricedModel))
	for request, cause := range map[string]string{
		"usage?sinse=7d": `unknown parameter "sinse"`, "status?x=1": "takes none", "export?limit=1": `"limit"`,
		"usage?by=year": "by is", "usage?split=day": "split is", "usage?by=day&by=week": "more than once", "usage?a=%zz": "bad query string",
		"usage?since=2026-02-30": "since is", "usage?until=1769850000": "until is", "usage?since=1d&until=2d": "not before",
		"usage?tz=Mars/Base": "tz is", "usage?tz=../../etc/passwd": "tz is", "usage?wait=maybe": "wait is", "usage?agent=%ff": "UTF-8",
		"sessions?limit=0": "limit is", "sessions?limit=1001": "1 to 1000", "sessions?sort=size": "sort is",
		"usage?cursor=x": "cursor", "sessions?cursor=x": "cursor", "sessions/s/records?cursor=x": "cursor", "search?q=a&cursor=x": "cursor",
		"search?q=+": "q is missing", "search?q=a&kind=span": "kind is", "search?q=" + strings.Repeat("a", 4097): "4096 bytes",
		"prune ": "before or session", `prune {"dryRun":true}`: "before or session", `prune {"before":"soon"}`: "before is",
		`prune {"session":"s","dry_run":true}`: "dry_run", `prune?dryRun=true {"session":"s"}`: "dryRun",
		`prune {"session":"s"}{"dryRun":true}`: "more after", `prune {"before":true}`: "bad request body",
	} {
		r.refused(request, http.StatusBadRequest, cause)
	}
	equal(t, "requests left", ask[usagePage](r, "usage").Totals.Requests, int64(1))
}

func TestSessionIDsMayBePrefixes(t *testing.T) {
	r := newRig(t, prompt("abc", "1", 0, "a"), prompt("abd", "2", 0, "b"), prompt("xyz", "3", 0, "c"))
	equal(t, "id", ask[history.Session](r, "sessions/x").ID, "xyz")
	for _, form := range []string{"sessions/%s", "sessions/%s/records", "usage?session=%s", "export?session=%s", `prune {"session":"%s"}`} {
		r.refused(fmt.Sprintf(form, "q"), http.StatusNotFound, "q")
		equal(t, form, len(r.refused(fmt.Sprintf(form, "ab"), http.StatusConflict, "ab").Matches), 2)
	}
}

func TestBrokenHistoryIs503WithTheCause(t *testing.T) {
	r := newRig(t)
	if err := os.WriteFile(filepath.Join(r.dir, "history.db"), []byte(strings.Repeat("not a database ", 500)), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, request := range []string{"usage", "usage?wait=false", "sessions", "search?q=a", "export", `prune {"before":"7d"}`} {
		r.refused(request, http.StatusServiceUnavailable, "damaged")
	}
	equal(t, "importing", ask[keeper.Progress](r, "status").Importing, false)
}

func TestUsageIsPagedWithTotalsOverEverything(t *testing.T) {
	r := newRig(t, call("s", 0, pricedModel), call("s", 24*60, pricedModel), call("s", 48*60, pricedModel))
	first := ask[usagePage](r, "usage?tz=UTC&limit=2")
	second := ask[usagePage](r, "usage?tz=UTC&limit=2&cursor="+first.Next)
	equal(t, "rows", []any{len(first.Rows), len(second.Rows), second.Next}, []any{2, 1, ""})
	equal(t, "totals", []int64{first.Totals.Requests, second.Totals.Requests}, []int64{3, 3})
	day := ask[usagePage](r, "usage?tz=Pacific/Auckland&since=2026-03-02&until=2026-03-02")
	equal(t, "one day", []any{day.Rows[0].Key, day.Totals.Requests}, []any{"2026-03-02", int64(1)})
}

// conversation has four records that count, and two that do not.
func conversation() []event.Record {
	superseded, lost, delegated := call("s", 4, pricedModel), prompt("s", "lost", 1, "hello"), prompt("s", "task", 2, "look")
	superseded.Call.LocalID, superseded.Call.Superseded = true, true
	lost.Fallback, lost.Source = true, event.SourceHook
	delegated.Subagent = "helper"
	return []event.Record{lost, call("s", 3, pricedModel), superseded, delegated, prompt("s", "ask", 1, "hello"), call("s", 5, "novel")}
}

func TestTimelineHasWhatCountsInTimeOrder(t *testing.T) {
	r := newRig(t, append(conversation(), prompt("other", "x", 2, "no"))...)
	first := ask[history.TimelinePage](r, "sessions/s/records?limit=2")
	second := ask[history.TimelinePage](r, "sessions/s/records?limit=2&cursor="+first.Next)
	var ids []string
	costs := map[string]float64{}
	for _, record := range append(first.Records, second.Records...) {
		if ids = append(ids, record.ID); record.CostUSD != nil {
			costs[record.ID] = *record.CostUSD
		}
	}
	equal(t, "records", ids, []string{"ask", "task", "s-call-3", "s-call-5"})
	equal(t, "costs", costs, map[string]float64{"s-call-3": 0.003})
	equal(t, "next", second.Next, "")
	equal(t, "hits", r.found("q=hello"), "ask")
}

func TestPageOfLargeRecordsEndsEarly(t *testing.T) {
	r := newRig(t)
	for i := range 5 {
		r.keeper.Keep([]event.Record{prompt("s", fmt.Sprint(i), 0, strings.Repeat("a", 1<<20))})
	}
	first := ask[history.TimelinePage](r, "sessions/s/records")
	second := ask[history.TimelinePage](r, "sessions/s/records?cursor="+first.Next)
	equal(t, "pages", []int{len(first.Records), len(second.Records)}, []int{4, 1})
}

func TestExportHasAHeaderEveryRecordAndAFooter(t *testing.T) {
	records := conversation()
	for i := range 1100 {
		records = append(records, prompt("long", fmt.Sprint(i), 10, "again"))
	}
	r := newRig(t, records...)
	for filter, want := range map[string]int{"": 1104, "session=s": 4, "until=2026-03-01T12:03:00Z": 2, "agent=other": 0} {
		lines := strings.Split(strings.TrimSpace(r.do("export?"+filter).Body.String()), "\n")
		equal(t, "header", lines[0], `{"format":"amp-history","version":1}`)
		equal(t, "footer", lines[len(lines)-1], fmt.Sprintf(`{"complete":true,"records":%d}`, want))
		ids := map[string]bool{}
		for _, line := range lines[1 : len(lines)-1] {
			var record event.Record
			equal(t, "error", json.Unmarshal([]byte(line), &record), nil)
			ids[record.ID] = true
		}
		equal(t, "records of "+filter, len(ids), want)
	}
}

func TestFailedExportDoesNotLookWhole(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		serveExport(w, r, func(yield func(event.Record, error) bool) {
			_ = yield(prompt("s", "p", 0, "a"), nil) && yield(event.Record{}, errors.New("disk gone"))
		})
	})
	const footer = `{"complete":false,"records":1,"error":"disk gone"}` + "\n"
	inProcess := httptest.NewRecorder()
	handler(inProcess, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
	equal(t, "footer in process", strings.HasSuffix(inProcess.Body.String(), footer), true)

	daemon := httptest.NewServer(handler)
	defer daemon.Close()
	reply, err := daemon.Client().Get(daemon.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	equal(t, "end of the stream", []any{strings.HasSuffix(string(body), footer), err}, []any{true, io.ErrUnexpectedEOF})
}

func TestPruneDeletesOnlyWhatIsBefore(t *testing.T) {
	r := newRig(t, call("s", 0, pricedModel), call("s", 24*60, pricedModel), call("s", 48*60, pricedModel))
	for _, step := range []struct {
		body string
		left int64
	}{
		{`{"before":"today","dryRun":true}`, 3},
		{`{"before":"2026-03-02","tz":"UTC"}`, 2},
		{fmt.Sprintf(`{"before":%d}`, minute(25*60).UnixMilli()), 1},
	} {
		ask[history.Pruned](r, "prune "+step.body)
		equal(t, "requests after "+step.body, ask[usagePage](r, "usage").Totals.Requests, step.left)
	}
}

func TestPricesNameWhatIsUnpricedAndCanBeUpdated(t *testing.T) {
	r := newRig(t, call("s", 0, "novel"))
	equal(t, "unpriced", ask[PriceList](r, "prices").Unpriced, []string{"novel"})
	equal(t, "prices of a known model", len(ask[PriceList](r, "prices?model="+pricedModel).Prices), 1)
	equal(t, "prices of an unknown model", ask[PriceList](r, "prices?model=novel").Prices, []price.Entry{})
	equal(t, "added", ask[price.Report](r, "prices/update ").Added, []string{"novel"})
	r.offline = true
	r.refused("prices/update ", http.StatusBadGateway, "no route to host")
}

func TestSplitDividesEachRow(t *testing.T) {
	const day = 24 * 60
	r := newRig(t, described("s", "/src/app"), call("s", 1, "a"), call("s", 2, "b"), call("t", 20, "b"), call("t", day, "a"))
	for query, want := range map[string]map[string]int64{
		"":              {},
		"split=model":   {"2026-03-01 a": 1, "2026-03-01 b": 2, "2026-03-02 a": 1},
		"split=project": {"2026-03-01 /src/app": 2, "2026-03-01 unknown": 1, "2026-03-02 unknown": 1},
		"split=model&since=2026-03-01T12:02:00Z&until=2026-03-01": {"2026-03-01 b": 2},
	} {
		got := map[string]int64{}
		for _, row := range ask[usagePage](r, "usage?tz=UTC&"+query).Rows {
			for _, part := range row.Parts {
				got[row.Key+" "+part.Key] = part.Requests
			}
		}
		equal(t, query, got, want)
	}
}
