package fuzztest_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

// An option may name a file to read, which has to stay in the test's folder.
var leavesFolder = regexp.MustCompile(`\.\.|(^|[^\w:/])/|\\|~`)

// A command line never fails discovery. Sending it through amp leaves the
// caller's copy alone, and the words after "--" are only ever a prompt.
func FuzzCommandLine(f *testing.F) {
	for i := range formats() {
		for _, line := range []string{
			"", "--help", "-p go --model m --", "exec -c model=m resume --last -- go on", "app-server --listen unix://", "-cmodel=m -p",
			`--settings {"env":{"A":"b"}} --bg`, "--openai-base-url=http://localhost:1/v1 --approval-mode", "run -s s --auto=false -- --help",
			"-- login", "-- -h", "-- --settings", "-- --sandbox",
		} {
			f.Add(uint8(i), line)
		}
	}
	home := f.TempDir()
	f.Fuzz(func(t *testing.T, which uint8, line string) {
		all := formats()
		agent := all[int(which)%len(all)].adapter
		launcher, args := agent.(adapter.Launcher), strings.Fields(line)
		if leavesFolder.MatchString(line) {
			return
		}
		machine, program := sim.NewMachine(home), launcher.LaunchInfo().Programs[0]
		machine.Spawn(adapter.Process{Name: program, Args: append([]string{program}, args...)}, home)
		machine.Spawn(adapter.Process{Name: program, Args: args}, home)
		machine.Spawn(adapter.Process{Name: "node", Args: append([]string{"node", filepath.Join(home, "bin", program)}, args...)}, home)
		machine.Spawn(adapter.Process{Name: "node", Args: args}, home)
		if _, err := agent.Discover(t.Context(), machine.Host()); err != nil {
			t.Fatal(err)
		}

		launched, through := launch(t, launcher, home, args)
		if !slices.Equal(args, strings.Fields(line)) {
			t.Fatalf("%s: the caller's %q became %q", program, line, args)
		}
		// After an option, "--" may be its value.
		end := slices.Index(args, "--")
		if end < 0 || end > 0 && strings.HasPrefix(args[end-1], "-") {
			return
		}
		if _, bare := launch(t, launcher, home, args[:end+1]); bare != through {
			t.Fatalf("%s %s: the prompt decides whether it goes through amp", program, line)
		}
		if prompt := args[end:]; through && !slices.Equal(launched[max(0, len(launched)-len(prompt)):], prompt) {
			t.Fatalf("%s %s lost its prompt: %q", program, line, launched)
		}
	})
}

// launch gives the arguments with which a command goes through amp, if it does.
func launch(t *testing.T, launcher adapter.Launcher, home string, args []string) (_ []string, through bool) {
	plan, err := launcher.PlanLaunch(adapter.Command{
		Args: args, Dir: home, Home: home, Getenv: func(string) string { return "" }, Ask: func(...string) string { return "" },
	})
	if err != nil || plan.Skip {
		return nil, false
	}
	if plan.Apply == nil {
		t.Fatalf("%q has a plan that cannot be applied", args)
	}
	const detour = "http://localhost:1/detour"
	launched, err := plan.Apply(adapter.Detour{
		BaseURL: detour, Env: map[string]string{}, Redirect: func(string) string { return detour },
		WriteFile: func(name string, _ []byte) (string, error) { return filepath.Join(home, name), nil },
	})
	return launched.Args, err == nil
}
