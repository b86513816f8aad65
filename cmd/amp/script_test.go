package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
	"github.com/agent-monitor-proxy/amp/internal/sim"
	"github.com/agent-monitor-proxy/amp/internal/sim/claudesim"
)

const scriptPatience = time.Minute

// TestMain lets scripts run amp. It sees the script's home and no processes.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"amp": func() {
		host := sim.NewMachine(os.Getenv("HOME")).Host()
		host.Getenv = os.Getenv
		os.Exit(run(&app{stdout: os.Stdout, stderr: os.Stderr, options: []amp.Option{amp.WithHost(host)}}, os.Args[1:]))
	}})
}

func TestScripts(t *testing.T) { testscript.Run(t, scriptParams("testdata", false)) }

func TestHistoryIsTheSameThroughADaemon(t *testing.T) {
	params := scriptParams("", true)
	params.Files = []string{filepath.Join("testdata", "history.txtar")}
	testscript.Run(t, params)
}

// scriptParams gives scripts one condition, [daemon].
func scriptParams(dir string, daemon bool) testscript.Params {
	return testscript.Params{
		Dir:       dir,
		Condition: func(string) (bool, error) { return daemon, nil },
		Setup:     setUpScript,
		Deadline:  time.Now().Add(5 * scriptPatience),
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exitsCmd, "until": untilCmd, "capture": captureCmd,
			"stranger": strangerCmd, "pretend": pretendCmd, "agent": agentCmd, "pricelist": priceListCmd,
		},
	}
}

// A scriptWorld is the pretend machine of one script.
type scriptWorld struct {
	machine *sim.Machine
	agents  map[string]sim.Agent
}

func setUpScript(env *testscript.Env) error {
	home, data := filepath.Join(env.WorkDir, "home"), filepath.Join(env.WorkDir, "data")
	for name, value := range map[string]string{
		"HOME": home, "USERPROFILE": home, "XDG_CONFIG_HOME": filepath.Join(env.WorkDir, "config"), "XDG_DATA_HOME": data,
		"DATA": filepath.Join(data, folderName), "AMP_SERVER_PORT": "0", "AMP_SERVER_PROXYPORT": "0",
		"AMP_PRICES_REFRESH": "off",
	} {
		env.Setenv(name, value)
	}
	env.Values[scriptWorldKey{}] = scriptWorld{sim.NewMachine(home), map[string]sim.Agent{}}
	env.Defer(func() { // A script that fails leaves no daemon behind.
		ctx := context.Background()
		if daemon, err := (client.Target{Dir: datadir.Dir(env.Getenv("DATA")), Addr: ":0"}).Connect(ctx); err == nil {
			_ = daemon.Shutdown(ctx, true)
		}
	})
	return os.MkdirAll(home, 0o700)
}

type scriptWorldKey struct{}

// exitsCmd is "exits CODE COMMAND...".
func exitsCmd(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// untilCmd is "until PATTERN COMMAND...", which repeats the command until its output matches.
func untilCmd(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	ctx, cancel := context.WithTimeout(context.Background(), scriptPatience)
	defer cancel()
	ts.Check(poll(ctx, func() bool { return ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout")) }))
}

// captureCmd is "capture VARIABLE PATTERN", which keeps the pattern's group from the last output.
func captureCmd(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// strangerCmd serves something that is not amp on $TAKEN.
func strangerCmd(ts *testscript.TestScript, _ bool, _ []string) {
	server := httptest.NewServer(http.NotFoundHandler())
	ts.Defer(server.Close)
	ts.Setenv("TAKEN", strconv.Itoa(server.Listener.Addr().(*net.TCPAddr).Port))
}

// priceListCmd is "pricelist FILE", which serves the file at prices.url.
func priceListCmd(ts *testscript.TestScript, _ bool, args []string) {
	server := httptest.NewServer(http.FileServer(http.Dir(ts.MkAbs("."))))
	ts.Defer(server.Close)
	ts.Setenv("AMP_PRICES_URL", server.URL+"/"+args[0])
}

// pretendCmd runs a daemon that watches the script's pretend machine, in the dialect $DIALECT.
func pretendCmd(ts *testscript.TestScript, _ bool, _ []string) {
	stop, err := startMonitor(ts.Getenv("DATA"), ts.Getenv("DIALECT"), ts.Value(scriptWorldKey{}).(scriptWorld).machine)
	ts.Check(err)
	ts.Defer(stop)
}

func startMonitor(dataDir, dialect string, machine *sim.Machine) (stop func(), err error) {
	cfg := amp.DefaultConfig()
	cfg.DataDir, cfg.Server.Port, cfg.Server.ProxyPort, cfg.Discovery.Interval = dataDir, 0, 0, 50*time.Millisecond
	cfg.Server.Dialect = dialect
	monitor, err := amp.New(cfg, amp.WithHost(machine.Host()))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- monitor.Run(ctx) }()
	select {
	case <-monitor.Ready():
		return func() { cancel(); <-ended }, nil
	case err := <-ended:
		cancel()
		return nil, err
	}
}

// agentCmd is "agent NAME STEP [TEXT]". The step "start" sets $NAME to the instance's id.
func agentCmd(ts *testscript.TestScript, _ bool, args []string) {
	world := ts.Value(scriptWorldKey{}).(scriptWorld)
	name, text, used := args[0], args[len(args)-1], event.Tokens{Input: 1200, Output: 34}
	switch agent := world.agents[name]; args[1] {
	case "start":
		agent, err := claudesim.Start(world.machine, ts.MkAbs(text))
		ts.Check(err)
		world.agents[name] = agent
		ts.Setenv(name, "claude-code-"+strconv.Itoa(agent.PID()))
	case "prompt":
		ts.Check(agent.Prompt(text))
	case "ask":
		ts.Check(agent.AskPermission(text, used))
	case "reply":
		ts.Check(agent.Reply(text, used))
	case "interrupt":
		ts.Check(agent.Interrupt())
	case "exit":
		ts.Check(agent.Exit())
	default:
		ts.Fatalf("unknown step %q", args[1])
	}
}
