//go:build agents && linux

package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// ampPath is set only for the copies of the test binary that run in namespaces.
var ampPath = flag.String("isolated-amp", "", "the amp binary; set by the suite itself")

// builtAmp is that binary in the copy that `go test` started.
var builtAmp string

func TestMain(m *testing.M) {
	flag.Parse()
	if err := runSuite(m); err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		os.Exit(1)
	}
}

func runSuite(m *testing.M) error {
	if *ampPath != "" {
		if err := checkIsolated(); err != nil {
			return fmt.Errorf("refusing to run agents outside .ci/isolate: %w", err)
		}
		m.Run()
		return nil
	}
	for _, program := range []string{"claude", "codex", "gemini", "kimi", "opencode", "opencode2", "tmux"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%w; see docs/testing.md", err)
		}
	}
	dir, err := os.MkdirTemp("", "amp-e2e")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	builtAmp = filepath.Join(dir, "amp")
	if out, err := exec.Command("go", "build", "-o", builtAmp, "../../cmd/amp").CombinedOutput(); err != nil {
		return fmt.Errorf("build amp: %w\n%s", err, out)
	}
	m.Run()
	return nil
}

func checkIsolated() error {
	if home := os.Getenv("ISOLATED_HOME"); home == "" || home != os.Getenv("HOME") {
		return errors.New("the home folder is a real one")
	}
	if os.Getppid() != 1 {
		return errors.New("other processes are visible")
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("network interface %s is up", i.Name)
		}
	}
	return nil
}

// isolated runs test on a machine of its own, by starting the test binary again
// under .ci/isolate. So each test has its own home, processes and port 9527,
// and nothing that it starts outlives it.
func isolated(t *testing.T, test func(m *machine)) { isolatedUnder(t, nil, test) }

// isolatedUnder has a wrapper start the machine, to take something away from it.
func isolatedUnder(t *testing.T, wrapper []string, test func(m *machine)) {
	if *ampPath != "" {
		test(newMachine(t))
		return
	}
	t.Parallel()
	// The name of t.TempDir would make socket paths too long.
	home, err := os.MkdirTemp(filepath.Dir(builtAmp), "home")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(home)

	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	argv := slices.Concat(wrapper, []string{"../../.ci/isolate", home, os.Args[0], "-test.v", "-test.run", only, "-isolated-amp", builtAmp})
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("in its namespaces: %v\n%s", err, out)
	}
}

// forEach runs test once for each agent, isolated.
func forEach(t *testing.T, agents []agent, test func(m *machine, a agent)) {
	if *ampPath == "" {
		t.Parallel()
	}
	for _, a := range agents {
		t.Run(a.name, func(t *testing.T) {
			isolated(t, func(m *machine) { test(m, a) })
		})
	}
}

func TestSuiteRefusesToRunAgentsOutsideNamespaces(t *testing.T) {
	cmd := exec.Command(os.Args[0], "-test.run", "^$", "-isolated-amp", builtAmp)
	home := t.TempDir()
	cmd.Env = []string{"HOME=" + home}
	out, err := cmd.CombinedOutput()
	if err == nil || !strings.Contains(string(out), "refusing to run") {
		t.Errorf("got %v and %q, want a refusal", err, out)
	}
}
