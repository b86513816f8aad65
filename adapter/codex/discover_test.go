package codex

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

// A rig is a pretend machine on which a test moves Codex's files by hand.
type rig struct {
	*sim.Machine
	t       testing.TB
	host    adapter.Host
	adapter *Adapter
	root    string

	blind       bool
	probes      int
	beforeProbe func()
}

func newRig(t testing.TB) *rig {
	r := &rig{Machine: sim.NewMachine(t.TempDir()), t: t, adapter: New(Options{})}
	r.host = r.Host()
	r.host.Processes, r.root = r, filepath.Join(r.host.Home, ".codex")
	return r
}

func (r *rig) OpenFiles(pid int) ([]string, error) {
	if r.probes++; r.beforeProbe != nil {
		r.beforeProbe()
	}
	if r.blind {
		return nil, errors.ErrUnsupported
	}
	return r.Machine.OpenFiles(pid)
}

func (r *rig) expect(want ...string) []adapter.Descriptor {
	r.t.Helper()
	found, err := r.adapter.Discover(r.t.Context(), r.host)
	must(r.t, err)
	var got []string
	for _, d := range found {
		got = append(got, d.InstanceID(Type))
	}
	equal(r.t, "instances", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
	return found
}

// lock makes a thread's lock, dated by its id or, for an old one, now.
func (r *rig) lock(thread string) string {
	path := filepath.Join(r.root, locksFolder, thread+".lock")
	appendLines(r.t, path)
	if made := idTime(thread); time.Since(made) < 24*time.Hour {
		must(r.t, os.Chtimes(path, made, made))
	}
	return path
}

func (r *rig) rollout(thread string) string {
	return filepath.Join(dayFolder(r.root, idTime(thread)), "rollout-2026-01-01T00-00-00-"+thread+".jsonl")
}

type fake struct {
	adapter.Process
	rig  *rig
	open []string
}

func (r *rig) start(args ...string) *fake { return r.startAgo(0, args...) }

func (r *rig) startAgo(age time.Duration, args ...string) *fake {
	return &fake{rig: r, Process: r.Spawn(adapter.Process{Name: "codex", Args: args, StartedAt: time.Now().Add(-age)}, "/project")}
}

func (r *rig) startDaemon() *fake {
	return r.startAgo(time.Hour, "codex", "app-server", "--listen", "unix://", "--managed-daemon")
}

func (f *fake) name() string { return fmt.Sprint("codex-", f.PID) }

func (f *fake) hold(path string) {
	f.open = append(f.open, path)
	f.rig.SetOpenFiles(f.PID, f.open...)
}

// load takes a thread's lock, and writes to its rollout if there are lines.
func (f *fake) load(thread string, lines ...string) string {
	f.hold(f.rig.lock(thread))
	if len(lines) > 0 {
		appendLines(f.rig.t, f.rig.rollout(thread), lines...)
		f.hold(f.rig.rollout(thread))
	}
	return thread
}

func onEverySystem(t *testing.T, test func(*testing.T, *rig)) {
	for name, blind := range map[string]bool{"with open files": false, "without": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.blind = blind
			test(t, r)
		})
	}
}

func TestRoleOf(t *testing.T) {
	for args, want := range map[string]role{
		"codex": tui, "codex resume --last": tui, "codex -p exec": tui, "codex -m m exec hi": headless, "codex review": headless,
		"codex app-server": server, "codex app-server --listen unix:// --managed-daemon": daemon,
		"codex app-server daemon pid-update-loop": helper, "/tmp/codex-linux-sandbox --x": helper, "node /bin/codex exec": helper,
		"codex login": helper, "codex --codex-run-as-apply-patch x": helper,
	} {
		equal(t, args, roleOf(strings.Fields(args)), want)
	}
}

func TestHelpersStaleLocksAndAnIdleDaemonAreNoInstances(t *testing.T) {
	onEverySystem(t, func(t *testing.T, r *rig) {
		r.startDaemon()
		r.start("codex", "app-server", "daemon", "pid-update-loop")
		r.start("node", "/bin/codex")
		r.start("codex", "exec", "--ephemeral")
		killed, unprompted := newID(time.Minute), newID(time.Minute)
		r.lock(killed)
		r.lock(unprompted)
		appendLines(t, r.rollout(killed), meta(killed, `,"source":"exec"`))
		r.expect()
	})
}

func TestTwoInOneFolderKeepTheirOwnThreads(t *testing.T) {
	onEverySystem(t, func(t *testing.T, r *rig) {
		first, second := r.startAgo(10*time.Second, "codex", "--no-daemon"), r.start("codex", "--no-daemon")
		threads := []string{first.load(newID(9 * time.Second)), second.load(newID(0))}
		found := r.expect(first.name(), second.name())
		equal(t, "threads", []string{found[0].SessionID, found[1].SessionID}, threads)

		r.Kill(first.PID) // its lock stays
		equal(t, "thread", r.expect(second.name())[0].SessionID, threads[1])
	})
}

func TestInDoubtAThreadStaysUnbound(t *testing.T) {
	r := newRig(t)
	r.blind = true
	r.start("codex", "exec")
	r.start("codex", "exec").load(newID(0))
	r.expect()
}

func TestAReleaseWithoutLocksIsFoundByItsRollout(t *testing.T) {
	onEverySystem(t, func(t *testing.T, r *rig) {
		over, thread := newID(time.Minute), newID(0)
		appendLines(t, r.rollout(over), meta(over, ""))
		p := r.start("codex")
		r.expect()
		appendLines(t, r.rollout(thread), meta(thread, ""))
		p.hold(r.rollout(thread))
		must(t, os.Chtimes(filepath.Dir(r.rollout(thread)), time.Time{}, time.Now().Add(time.Second))) // a coarse clock may not have moved
		equal(t, "thread", r.expect(p.name())[0].SessionID, thread)
	})
}

func TestARolloutThatIsOnlyBrowsedIsNoSession(t *testing.T) {
	r := newRig(t)
	p := r.start("codex", "resume")
	for range 2 {
		old := newID(time.Hour)
		appendLines(t, r.rollout(old), meta(old, ""))
		must(t, os.Chtimes(r.rollout(old), time.Time{}, idTime(old)))
		r.SetOpenFiles(p.PID, r.rollout(old))
		r.expect()
	}
	r.expect(p.name()) // it has kept the second
}

func TestACodexThatIsExitingIsNoProblem(t *testing.T) {
	r := newRig(t)
	p := r.start("codex", "exec")
	thread := p.load(newID(0))
	r.expect(p.name())
	must(t, os.Remove(r.lock(thread)))
	equal(t, "findings", r.adapter.Diagnose(t.Context(), r.host), []adapter.Finding{{Message: "reading " + r.root}})
}

func TestAResumedThreadIsFoundInAnyFolder(t *testing.T) {
	onEverySystem(t, func(t *testing.T, r *rig) {
		thread := newID(40 * 24 * time.Hour)
		path := filepath.Join(r.root, sessionsFolder, "2020", "01", "01", filepath.Base(r.rollout(thread)))
		appendLines(t, path, meta(thread, ""))
		p := r.start("codex", "exec", "resume")
		p.load(thread)
		p.hold(path)
		equal(t, "rollout", r.expect(p.name())[0].WatchPath, path)
	})
}

func TestALockIsSeenJustBeforeItsDescriptor(t *testing.T) {
	r := newRig(t)
	p, lock := r.start("codex", "exec"), r.lock(newID(-time.Second))
	r.beforeProbe = func() {
		if r.probes == 2 {
			p.hold(lock)
		}
	}
	r.expect(p.name())
}

func TestASubagentIsNeverAnInstance(t *testing.T) {
	r := newRig(t)
	d, root, child := r.startDaemon(), newID(time.Minute), newID(-time.Second)
	d.load(root, meta(root, ""))
	d.load(child)
	r.expect("codex-" + root)
	appendLines(t, r.rollout(child), meta(child, childOf(root)))
	equal(t, "subagents", r.expect("codex-" + root)[0].Private.(*instance).current().subagents, []string{child})
}

func TestADaemonsThreadEndsWithItsTUIUnlessATurnRuns(t *testing.T) {
	onEverySystem(t, func(t *testing.T, r *rig) {
		d, client, thread := r.startDaemon(), r.start("codex"), newID(0)
		d.load(thread, meta(thread, `,"source":"vscode","originator":"codex-tui"`), started("1"))
		found := r.expect("codex-" + thread)[0]
		equal(t, "pid", found.PID, client.PID)
		feed := r.watch(found)

		r.Kill(client.PID)
		equal(t, "pid", r.expect("codex-" + thread)[0].PID, 0)
		appendLines(t, r.rollout(thread), completed(""))
		feed.await("turn_end succeeded")
		feed.stop()
		r.expect()
		r.expect()

		must(t, os.Chtimes(r.rollout(thread), time.Time{}, time.Now().Add(time.Second))) // another TUI goes on with it
		r.expect("codex-" + thread)
	})
}

func TestAThreadThatIsLoadedAgainKeepsItsInstanceAndTUI(t *testing.T) {
	r := newRig(t)
	d, client := r.startDaemon(), r.startAgo(time.Minute, "codex")
	thread := d.load(newID(time.Minute))
	before := r.expect("codex-" + thread)
	equal(t, "pid", before[0].PID, client.PID)

	lock := r.lock(thread)
	must(t, os.Remove(lock))
	r.expect("codex-" + thread)
	appendLines(t, lock)
	equal(t, "descriptors", r.expect("codex-"+thread), before)
}

func TestTwoTUIsStartedTogetherGiveNoPID(t *testing.T) {
	r := newRig(t)
	d := r.startDaemon()
	r.start("codex")
	r.start("codex")
	for _, found := range r.expect("codex-"+d.load(newID(0)), "codex-"+d.load(newID(0))) {
		equal(t, "pid", found.PID, 0)
	}
}

func idleRig(t testing.TB, oldRollouts int) (r *rig, names []string) {
	r = newRig(t)
	for n := range oldRollouts {
		appendLines(t, r.rollout(newID(time.Duration(n+1)*time.Hour)))
	}
	r.lock(newID(time.Hour))
	for range 10 {
		p, thread := r.start("codex", "--no-daemon"), newID(0)
		p.load(thread, meta(thread, ""))
		names = append(names, p.name())
	}
	r.expect(names...)
	return r, names
}

func TestAnIdleScanAsksForNoOpenFiles(t *testing.T) {
	r, names := idleRig(t, 20)
	r.probes = 0
	r.expect(names...)
	equal(t, "calls of OpenFiles", r.probes, 0)
}

// BenchmarkIdleDiscover has 10 agents and 5,000 old rollouts, beside listing those.
func BenchmarkIdleDiscover(b *testing.B) {
	r, _ := idleRig(b, 5000)
	b.Run("discover", func(b *testing.B) {
		for b.Loop() {
			_, err := r.adapter.Discover(b.Context(), r.host)
			must(b, err)
		}
	})
	b.Run("baseline", func(b *testing.B) {
		for b.Loop() {
			_, err := r.adapter.Transcripts(b.Context(), r.host)
			must(b, err)
		}
	})
}
