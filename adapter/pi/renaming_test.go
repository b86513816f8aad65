package pi

import (
	"os"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
)

func TestProcessIsFoundWhileItRenamesItself(t *testing.T) {
	m := adaptertest.NewMachine(t.TempDir())
	finder := &agent{}
	if err := os.MkdirAll(finder.folders(m.Host(), "/p")[0], 0o700); err != nil {
		t.Fatal(err)
	}
	p := m.Spawn(adapter.Process{Name: "MainThread", Args: []string{"pi"}}, "/p")
	if found := finder.Processes(m.Host()); len(found) != 1 || found[0].PID != p.PID {
		t.Errorf("found %v, want process %d", found, p.PID)
	}
}
