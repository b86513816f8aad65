package amp

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/agent-monitor-proxy/amp/internal/sim"
	"github.com/agent-monitor-proxy/amp/server"
)

func TestOpenAPIListsExactlyTheRoutes(t *testing.T) {
	m, err := New(DefaultConfig(), WithHost(sim.NewMachine(t.TempDir()).Host()))
	if err != nil {
		t.Fatal(err)
	}
	var served []string
	for _, route := range m.newServer("", nil).Routes() {
		open := route.Access == server.AccessLive || route.Access == server.AccessReport || route.Access == server.AccessPage
		served = append(served, describeRoute(cmp.Or(route.Method, http.MethodGet), strings.ReplaceAll(route.Path, ":.+}", "}"), open, route.Feed))
	}
	slices.Sort(served)
	if described := describedRoutes(t); !slices.Equal(described, served) {
		t.Errorf("described:\n%s\nserved:\n%s", strings.Join(described, "\n"), strings.Join(served, "\n"))
	}
}

func describeRoute(method, path string, open, queryToken bool) string {
	return fmt.Sprintf("%s %s open=%t queryToken=%t", strings.ToUpper(method), path, open, queryToken)
}

func describedRoutes(t *testing.T) (routes []string) {
	files, _ := filepath.Glob("server/openapi*.yaml")
	for _, file := range files {
		routes = append(routes, routesIn(t, file)...)
	}
	slices.Sort(routes)
	return routes
}

func routesIn(t *testing.T, file string) (routes []string) {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var document struct {
		Paths map[string]map[string]struct{ Security []map[string]any }
	}
	if err := yaml.Unmarshal(text, &document); err != nil {
		t.Fatal(err)
	}
	for path, operations := range document.Paths {
		for method, operation := range operations {
			open, queryToken := len(operation.Security) == 0, false
			for _, way := range operation.Security {
				open = open || len(way) == 0
				queryToken = queryToken || way["queryToken"] != nil
			}
			routes = append(routes, describeRoute(method, path, open, queryToken))
		}
	}
	return routes
}
