package main

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// ownTmux makes tmux mean a server of the test's own, and returns a way to command it.
func ownTmux(t *testing.T) func(args ...string) string {
	if _, err := exec.LookPath("tmux"); err != nil {
		t.Skip("tmux is not installed")
	}
	dir, err := os.MkdirTemp("", "tmux") // A socket's path has to be short.
	if err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{"TMUX_TMPDIR": dir, "HOME": dir, "SHELL": "/bin/sh", "TMUX": "", "TMUX_PANE": ""} {
		t.Setenv(name, value)
	}
	t.Cleanup(func() {
		_, _ = tmux(context.Background(), "kill-server")
		os.RemoveAll(dir)
	})
	return func(args ...string) string {
		t.Helper()
		out, err := tmux(t.Context(), args...)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
}

func focusOn(t *testing.T, terminal event.Terminal) seat {
	t.Helper()
	found, err := focus(t.Context(), event.Instance{ID: "a-1", Terminal: &terminal})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestFocusGoesToThePane(t *testing.T) {
	ask := ownTmux(t)
	const name = "café 'x'; y"
	ask("-f", os.DevNull, "new-session", "-d", "-s", "home", "cat")
	ask("new-session", "-d", "-s", name, "cat")
	ask("new-window", "-d", "-t", "$1", "cat")
	tty := ask("split-window", "-d", "-t", "%2", "-P", "-F", "#{pane_tty}", "cat")
	shown := func() string { return ask("display-message", "-p", "-t", "$1", "#{pane_id}") }

	if found := focusOn(t, event.Terminal{TTY: "/dev/other", Tmux: name + ":@2.%3"}); found.Pane != "" || shown() != "%1" {
		t.Errorf("took another server's pane for %+v", found)
	}
	if found := focusOn(t, event.Terminal{TTY: tty}); shown() != "%3" || !strings.HasSuffix(found.String(), name+":@2.%3. To see it: tmux attach -t %3") {
		t.Errorf("by tty: %s, showing %s", found, shown())
	}
	if found := focusOn(t, event.Terminal{Tmux: name + ":@1.%1"}); shown() != "%1" || found.Switched {
		t.Errorf("by target: %s, showing %s", found, shown())
	}

	t.Setenv("TMUX", ask("display-message", "-p", "#{socket_path},#{pid},0"))
	if found := focusOn(t, event.Terminal{TTY: tty}); found.Switched {
		t.Errorf("with no client: %s", found)
	}
	client := exec.Command("tmux", "-C", "attach", "-t", "%0")
	input, err := client.StdinPipe()
	if err == nil {
		err = client.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() { input.Close(); _ = client.Wait() }()
	watched := func() string { return ask("list-clients", "-F", "#{session_name} #{pane_id}") }
	ctx, cancel := context.WithTimeout(t.Context(), scriptPatience)
	defer cancel()
	if err := poll(ctx, func() bool { return watched() == "home %0" }); err != nil {
		t.Fatal(err)
	}
	if found := focusOn(t, event.Terminal{TTY: tty}); !found.Switched || watched() != name+" %3" {
		t.Errorf("inside tmux: %s, and the client shows %s", found, watched())
	}
}

func TestFocusWithoutTmuxPrintsTheTerminal(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if got := focusOn(t, event.Terminal{TTY: "/dev/pts/7"}).String(); got != "a-1 is on /dev/pts/7" {
		t.Errorf("got %q", got)
	}
}
