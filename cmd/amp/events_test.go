package main

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/internal/sim"
)

func TestEventsGoOnAfterARestart(t *testing.T) {
	dir := t.TempDir()
	config := filepath.Join(dir, "config.yaml")
	if err := os.WriteFile(config, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	output, stdout := io.Pipe()
	lines := bufio.NewScanner(output)
	status := make(chan int, 1)
	for attempt := range 2 {
		stop, err := startMonitor(dir, "", sim.NewMachine(dir))
		if err != nil {
			t.Fatal(err)
		}
		if attempt == 0 {
			go func() {
				defer stdout.Close()
				status <- run(&app{stdout: stdout, stderr: io.Discard},
					[]string{"events", "--init", "--count=2", "--port=0", "--config", config, "--data-dir", dir})
			}()
		}
		if !lines.Scan() || !strings.Contains(lines.Text(), `"type":"init"`) {
			t.Errorf("daemon %d gave %q", attempt+1, lines.Text())
		}
		stop()
	}
	if code := <-status; code != 0 {
		t.Errorf("exit status %d", code)
	}
}
