package demo_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestThePastHasSomethingForEveryView(t *testing.T) {
	addr, dir, _ := start(t, 1)
	files, _ := filepath.Glob(filepath.Join(dir, "*", "data", "token"))
	if len(files) != 1 {
		t.Fatalf("token files = %v, want one", files)
	}
	token, err := os.ReadFile(files[0])
	if err != nil {
		t.Fatal(err)
	}
	get := func(path string, into any) {
		t.Helper()
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+addr+path, nil)
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if err := json.NewDecoder(response.Body).Decode(into); err != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("GET %s: %s, %v", path, response.Status, err)
		}
	}

	for by, least := range map[string]int{"day": 28, "agent": 5, "model": 6, "project": 5} {
		var usage struct {
			Rows   []struct{}
			Totals struct{ UnpricedModels []string }
		}
		get("/api/history/usage?by="+by, &usage)
		if len(usage.Rows) < least || !slices.Equal(usage.Totals.UnpricedModels, []string{"demo-coder-preview"}) {
			t.Errorf("by %s: %d rows and no price for %v; want %d and the preview model", by, len(usage.Rows), usage.Totals.UnpricedModels, least)
		}
	}

	var overview struct{ SuccessRate, LoopDetectionRate float64 }
	get("/v1/analytics/overview", &overview)
	if overview.SuccessRate < 50 || overview.SuccessRate == 100 || overview.LoopDetectionRate == 0 {
		t.Errorf("overview = %+v, want mostly successes, some failures and a loop", overview)
	}

	var found struct{ Sessions []struct{ ID, Title string } }
	get("/api/history/sessions?branch=checkout-retry", &found)
	if len(found.Sessions) != 1 {
		t.Fatalf("proxied sessions = %v, want one", found.Sessions)
	}
	var trust struct {
		Outbound []struct{ Basis string }   `json:"outbound_matrix"`
		Hidden   []struct{ Purpose string } `json:"hidden_model_calls"`
	}
	get("/api/sessions/"+found.Sessions[0].ID+"/trust", &trust)
	if len(trust.Hidden) != 2 || !slices.Contains(trust.Outbound, struct{ Basis string }{"observed"}) {
		t.Errorf("trust = %+v, want observed traffic and the two side jobs", trust)
	}
}
