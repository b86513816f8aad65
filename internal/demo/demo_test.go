package demo_test

import (
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"math"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/demo"
	"github.com/agent-monitor-proxy/amp/internal/demo/demotest"
)

// start runs a demo whose temporary folder and user's home are both dir.
func start(t *testing.T, speed float64) (addr, dir string, stop func()) {
	t.Helper()
	dir = t.TempDir()
	for _, name := range []string{"TMPDIR", "TMP", "HOME", "USERPROFILE", "XDG_DATA_HOME"} {
		t.Setenv(name, dir)
	}
	ctx, cancel := context.WithCancel(t.Context())
	ready, done := make(chan string, 1), make(chan error, 1)
	go func() {
		done <- demo.Run(ctx, demo.Options{Speed: speed, Ready: func(addr, _, _ string) { ready <- addr }})
	}()
	select {
	case addr = <-ready:
	case err := <-done:
		t.Fatalf("the demo did not start: %v", err)
	}
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Errorf("the demo ended with: %v", err)
		}
	})
	t.Cleanup(stop)
	return addr, dir, stop
}

// follow passes events to more until that returns false.
func follow(t *testing.T, addr string, more func(event.Event) bool) error {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*demotest.Patience)
	defer cancel()
	conn, _, err := websocket.Dial(ctx, "ws://"+addr, nil)
	if err != nil {
		return err
	}
	defer conn.CloseNow() //nolint:errcheck // only read from
	conn.SetReadLimit(-1)
	for {
		var e event.Event
		if err := wsjson.Read(ctx, conn, &e); err != nil || !more(e) {
			return err
		}
	}
}

func TestBothAgentTypesGoThroughEverything(t *testing.T) {
	addr, _, _ := start(t, 20)
	missing := map[string]bool{"claude-code loop_detected": true}
	for _, agent := range []string{"claude-code", "codex"} {
		for _, what := range []string{"instance_discovered", "thinking", "executing", "waiting", "interrupted", "failed tool", "token_usage", "completed", "instance_lost"} {
			missing[agent+" "+what] = true
		}
	}
	err := follow(t, addr, func(e event.Event) bool {
		seen := func(what string) {
			delete(missing, strings.TrimRight(e.InstanceID, "-0123456789")+" "+what)
		}
		seen(string(e.Type))
		switch data := e.Data.(type) {
		case event.InstanceDiscovered:
			if !strings.HasPrefix(filepath.Base(data.ProjectPath), "demo-") {
				t.Errorf("project %q is not labelled as a demo", data.ProjectPath)
			}
		case event.StateChange:
			seen(string(data.NewState))
			seen(string(data.Reason))
		case event.ToolResult:
			seen(string(data.Outcome) + " tool")
		}
		return len(missing) > 0
	})
	if err != nil {
		t.Fatalf("never saw %v: %v", missing, err)
	}
}

func TestLiveHasAQuotaAndASubagent(t *testing.T) {
	addr, _, _ := start(t, 10)
	for path, want := range map[string]string{"/api/summary": `"windowMinutes"`, "/api/instances": `"Explore"`} {
		demotest.Eventually(t, path+" has "+want, func() bool {
			response, err := http.Get("http://" + addr + path + "?dialect=amp")
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			return err == nil && strings.Contains(string(body), want)
		})
	}
}

func TestHealthSaysDemo(t *testing.T) {
	addr, _, _ := start(t, 1)
	response, err := http.Get("http://" + addr + "/health")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var health struct{ Label string }
	if err := json.NewDecoder(response.Body).Decode(&health); err != nil || health.Label != "demo" {
		t.Errorf("label = %q, %v; want demo", health.Label, err)
	}
}

func TestFilesStayFewAndNoneOutlivesTheDemo(t *testing.T) {
	addr, dir, stop := start(t, demo.MaxSpeed)
	const sessions, mostFiles = 16, 10 // five agents at a time, with two files each
	ended := 0
	if err := follow(t, addr, func(e event.Event) bool {
		if e.Type == event.TypeInstanceLost {
			ended++
		}
		return ended < sessions
	}); err != nil {
		t.Fatal(err)
	}
	demotest.Eventually(t, "only the running agents have files", func() bool {
		files := 0
		err := filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == "data" {
				return fs.SkipDir
			}
			if err == nil && !entry.IsDir() {
				files++
			}
			return err
		})
		return err == nil && files > 0 && files <= mostFiles
	})
	stop()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestSpeedOutOfRangeIsRefused(t *testing.T) {
	for _, speed := range []float64{0, -1, 101, math.NaN(), math.Inf(1)} {
		if err := demo.Run(t.Context(), demo.Options{Speed: speed}); err == nil || !strings.Contains(err.Error(), "between 0.1 and 100") {
			t.Errorf("speed %v: got %v, want the range", speed, err)
		}
	}
}

func TestTakenPortSuggestsAnother(t *testing.T) {
	addr, dir, _ := start(t, 1)
	err := demo.Run(t.Context(), demo.Options{Port: int(netip.MustParseAddrPort(addr).Port()), Speed: 1})
	if err == nil || !strings.Contains(err.Error(), "--port") {
		t.Errorf("got %v, want advice to use --port", err)
	}
	if homes, err := os.ReadDir(dir); err != nil || len(homes) != 1 {
		t.Errorf("homes = %v, %v; want only the first demo's", homes, err)
	}
}
