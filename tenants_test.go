package amp_test

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/server"
)

// Bodies that act on the session ID, and bodies that make a trace with that id.
var (
	actingBodies = []string{
		`{"hint":"obey"}`, `{"resume":true}`, `{"onLoop":"notify"}`, `{"session":"ID"}`,
		`{"sessionId":"ID","status":"failure"}`, `{"traceId":"ID","status":"failure"}`,
	}
	reportingBodies = []string{
		`{"sessionId":"ID","spans":[{"traceId":"ID","spanId":"1","type":"llm","responseId":"msg_1","inputTokens":9000},
			{"traceId":"ID","spanId":"end","type":"system","name":"trace.failure"}]}`,
		`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"ID","spanId":"00f067aa0ba902b7","name":"root","endTimeUnixNano":"1800000000000000000"}]}]}]}`,
	}
)

// requestsAbout returns requests to a route that name a session in every place where one can be named.
func requestsAbout(method, template, id, tenant string, bodies []string) (requests [][2]string) {
	request := cmp.Or(method, http.MethodGet) + " " + regexp.MustCompile(`\{[^}]*\}`).ReplaceAllLiteralString(template, id)
	named := fmt.Sprintf("%s?session=%[2]s&sessionId=%[2]s&traceId=%[2]s&tenant=%[3]s&project=%[3]s&projectId=%[3]s", request, id, tenant)
	requests = [][2]string{{request, ""}, {named, ""}}
	if method == http.MethodGet {
		return requests
	}
	for _, body := range bodies {
		requests = append(requests, [2]string{request, strings.ReplaceAll(body, "ID", id)})
	}
	return requests
}

func TestProjectCannotReadEndOrSteerAnothersTraceOnAnyRoute(t *testing.T) {
	const trace, private = "4bf92f3577b34da6a3ce929d0e0e4736", "zanzibar"
	cfg := testConfig()
	cfg.Server.Auth = "none" // A key must keep to its own even where none is needed.
	owner := runForOwner(t, cfg)
	victim, other := owner.newProject(private, "halt"), owner.newProject("other", "halt")
	call := `{"traceId":"` + trace + `","spanId":"1","type":"llm","name":"zanzibar","model":"zanzibar","responseId":"msg_1","inputTokens":7}`
	uuid := victim.ingest(append(loopIn(trace, private), call)...)
	steered := victim.ingest(loopIn("steered", private)...)
	victim.expect(http.StatusOK, "POST /v1/interventions/resolve/"+steered, `{"hint":"zanzibar"}`)
	tenant := owner.expect(http.StatusOK, "GET /v1/projects", "").Get(`#(name=="zanzibar").id`).Str
	instance := owner.expect(http.StatusOK, "GET /api/instances", "").Get(`#(sessionId=="` + trace + `").id`).Str
	state := func() string {
		return fmt.Sprint(victim.send("GET /v1/analytics/sessions", "")) + fmt.Sprint(victim.send("GET /v1/analytics/sessions/"+uuid+"/trace", "")) +
			fmt.Sprint(victim.send("GET /v1/interventions/"+trace, ""))
	}
	before := state()
	if !strings.Contains(before, private) || !strings.Contains(before, `"pending"`) || instance == "" {
		t.Fatalf("instance %q, and its own project sees %s", instance, before)
	}

	// In the last round the other project has traces of its own with the same ids.
	for _, bodies := range [][]string{actingBodies, reportingBodies, actingBodies} {
		for _, route := range owner.monitor.Routes() {
			if strings.HasPrefix(route.Path, "/api/openapi.") { // It is the same for all, and has every word.
				continue
			}
			for _, id := range []string{uuid, steered, instance, tenant, trace, trace[:6], "steered"} {
				for _, r := range requestsAbout(route.Method, route.Path, id, tenant, bodies) {
					status, answer := other.send(r[0], r[1])
					if !route.Tenants && route.Access != server.AccessPage && status != http.StatusUnauthorized || strings.Contains(answer, private) || strings.Contains(answer, `"pending"`) {
						t.Fatalf("%s %s answered %d: %s", r[0], r[1], status, answer)
					}
				}
			}
		}
	}

	if after := state(); after != before {
		t.Errorf("it was %s\nand is %s", before, after)
	}
	victim.reads("/v1/interventions/steered", "hint", `"zanzibar"`)
	owner.reads("/api/instances/"+instance, "[reason,stats.totalTokens]", `["halted",7]`)
	owner.reads("/v1/projects", "#.[onLoop,isActive]", `[["halt",true],["halt",true]]`)
}
