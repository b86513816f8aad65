package amp_test

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const modulePath = "github.com/agent-monitor-proxy/amp"

// packageRows is the package table, from the ground up: outside its tests, a
// package imports only from rows before its own. "." is the root package. A
// name wins over a pattern.
var packageRows = [][]string{
	{"bus/event"},
	{"bus", "internal/fuzztest", "internal/plainfile", "internal/httpio", "internal/timing"},
	{"internal/price", "internal/redact", "internal/datadir", "internal/certificate", "internal/runs", "internal/toolinput", "internal/arguments", "internal/responseid", "internal/jsonlist", "internal/pgtest", "internal/compat"},
	{"adapter"},
	{"adapter/tail", "internal/hookformat", "internal/sim", "internal/scripted"},
	{"adapter/internal/follow", "adapter/internal/livedb"},
	{"adapter/internal/detour"},
	{agentPackages},
	{simPackages},
	{"discovery"},
	{"internal/provider"},
	{"intercept/internal/capture"},
	{"intercept"},
	{"internal/track", "internal/canonical"},
	{"internal/history"},
	{"internal/fleet", "internal/guard/loop", "internal/guard/budget", "internal/notify"},
	{"internal/guard"},
	{"internal/pipeline", "internal/insight/breakdown"},
	{"internal/keeper", "internal/forward", "internal/insight/*", "internal/span"},
	{"internal/otlpwire", "internal/logbook", "internal/rawlog"},
	{"internal/spanfile", "internal/otlpexport", "internal/report", "internal/recorder", "internal/ingest", "internal/forensic"},
	{"adapter/adaptertest"},
	{"server"},
	{"internal/api/internal/*"},
	{"internal/api/*", "server/telemetry/client", "server/web"},
	{"."},
	{"internal/client", "internal/hookfile", "internal/launch", "internal/settings", "internal/service", "internal/demo", "internal/display"},
	{"internal/top"},
	{"cmd/amp", "examples", "examples/*", "internal/demo/demotest", "internal/e2e", "internal/bench"},
}

const (
	agentPackages = "adapter/*"
	simPackages   = "internal/sim/*"
)

// onlyImportedBy narrows the table for what most packages must not know of.
var onlyImportedBy = map[string][]string{
	agentPackages:       {".", "internal/demo", "internal/bench"},
	simPackages:         {"internal/demo", "internal/demo/demotest", "internal/bench"},
	"internal/scripted": {},
	"internal/fuzztest": {},
}

// placeOf returns the row of pkg, or -1, and the entry there that covers it.
func placeOf(pkg string) (row int, entry string) {
	row = -1
	for i, entries := range packageRows {
		for _, e := range entries {
			if e == pkg {
				return i, e
			}
			if matches, _ := path.Match(e, pkg); matches {
				row, entry = i, e
			}
		}
	}
	return row, entry
}

func checkImport(from, to string) error {
	fromRow, _ := placeOf(from)
	toRow, entry := placeOf(to)
	if toRow >= fromRow {
		return fmt.Errorf("%s may not import %s, which is not in an earlier row", from, to)
	}
	if allowed, narrowed := onlyImportedBy[entry]; narrowed && !slices.Contains(allowed, from) {
		return fmt.Errorf("%s may not import %s, which is for tests and %q", from, to, allowed)
	}
	if strings.HasPrefix(from, "examples/") && strings.HasPrefix(to, "internal/") {
		return fmt.Errorf("%s may not import %s, because a copy of the example could not", from, to)
	}
	return nil
}

// Files are parsed one by one, so that every platform and build tag is covered.
func TestPackagesImportOnlyFromEarlierRows(t *testing.T) {
	checked := 0
	err := filepath.WalkDir(".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == "." {
			return err
		}
		if name := entry.Name(); entry.IsDir() && (name[0] == '.' || name == "testdata" || name == "node_modules") {
			return filepath.SkipDir
		}
		if filepath.Ext(file) != ".go" {
			return nil
		}
		pkg := filepath.ToSlash(filepath.Dir(file))
		if row, _ := placeOf(pkg); row < 0 {
			t.Errorf("%s: package %s is in no row of packageRows", file, pkg)
			return nil
		}
		if strings.HasSuffix(file, "_test.go") {
			return nil
		}
		imports, err := ownImports(file)
		for _, imported := range imports {
			checked++
			if err := checkImport(pkg, imported); err != nil {
				t.Errorf("%s: %v", file, err)
			}
		}
		return err
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports, error %v", checked, err)
	}
}

// ownImports lists the packages of this module that file imports.
func ownImports(file string) ([]string, error) {
	parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
	if err != nil {
		return nil, err
	}
	var own []string
	for _, spec := range parsed.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value) // The parser has checked it.
		if rest, ok := strings.CutPrefix(imported+"/", modulePath+"/"); ok {
			own = append(own, path.Clean(rest))
		}
	}
	return own, nil
}

func TestImportRuleRefusesWhatTheTableForbids(t *testing.T) {
	for _, pair := range [][2]string{
		{"bus/event", "bus"},
		{"server", "."},
		{"internal/api/mcp", "internal/api/audit"},
		{"discovery", "adapter/codex"},
		{"cmd/amp", "adapter/codex"},
		{"adapter/claudecode", "adapter/codex"},
		{"internal/sim/claudesim", "adapter/codex"},
		{".", "internal/sim/codexsim"},
		{"cmd/amp", "internal/scripted"},
		{"examples/embed", "internal/track"},
	} {
		if checkImport(pair[0], pair[1]) == nil {
			t.Errorf("%s may import %s", pair[0], pair[1])
		}
	}
	if row, entry := placeOf("internal/unplanned"); row >= 0 {
		t.Errorf("an unknown package is covered by %q", entry)
	}
}
