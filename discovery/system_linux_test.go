package discovery

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// ownKernel is the real kernel, but lists only processes that the test started.
type ownKernel struct {
	systemKernel
	own []int32
}

func (k ownKernel) pids() ([]int32, error) { return k.own, nil }

func tableOf(pids ...int) *table {
	var k ownKernel
	for _, pid := range pids {
		k.own = append(k.own, int32(pid))
	}
	return newTable(k)
}

// shell starts a script in a session of its own, and returns its PID, its input
// and the first line that it prints. It is not reaped until the test ends.
func shell(t *testing.T, dir, script string, terminal *os.File) (int, io.Writer, string) {
	t.Helper()
	cmd := exec.Command("/bin/sh", "-c", script)
	cmd.Dir = dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if terminal != nil {
		cmd.Stderr, cmd.SysProcAttr.Setctty, cmd.SysProcAttr.Ctty = terminal, true, 2
	}
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	line, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	return cmd.Process.Pid, in, strings.TrimSpace(line)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRealProcessIsDescribedExactly(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	const name = "an (odd) and long name"
	must(t, os.Symlink("/bin/sh", filepath.Join(dir, name)))
	before := time.Now()
	pid, in, _ := shell(t, dir, `echo; read x; exec "./`+name+`" -c 'read x' 3>lock`, nil)
	after := time.Now()
	table := tableOf(pid)
	launcher, _ := table.Find(pid)

	_, err = io.WriteString(in, "\n")
	must(t, err)
	var found []adapter.Process
	eventually(t, "the exec", func() bool {
		must(t, table.refresh(time.Now()))
		found = table.Named(name)
		return len(found) == 1
	})
	p := found[0]
	if p.PPID != os.Getpid() || p.StartTicks == 0 || !slices.Equal(p.Args, []string{"./" + name, "-c", "read x"}) {
		t.Errorf("process = %+v", p)
	}
	if !p.StartedAt.Equal(launcher.StartedAt) || p.StartedAt.Before(before.Add(-2*clockTick)) || p.StartedAt.After(after) {
		t.Errorf("started at %v, earlier read as %v, want between %v and %v", p.StartedAt, launcher.StartedAt, before, after)
	}
	if cwd, err := table.Cwd(pid); cwd != dir {
		t.Errorf("Cwd = %q, %v", cwd, err)
	}
	if files, err := table.OpenFiles(pid); !slices.Contains(files, filepath.Join(dir, "lock")) {
		t.Errorf("OpenFiles = %q, %v", files, err)
	}
	if tty := terminalOf(pid); tty != "" {
		t.Errorf("a process with no terminal has %q", tty)
	}
}

func TestThreadsAndImpossiblePIDsAreNotProcesses(t *testing.T) {
	threads, err := os.ReadDir("/proc/self/task")
	must(t, err)
	ids := []int{0, -1}
	for _, thread := range threads {
		if id, _ := strconv.Atoi(thread.Name()); id != os.Getpid() {
			ids = append(ids, id)
		}
	}
	for _, id := range ids {
		if p, ok := tableOf().Find(id); ok {
			t.Errorf("Find(%d) = %+v", id, p)
		}
	}
}

func TestKilledInstanceIsLostAtOnceAndHadItsTerminal(t *testing.T) {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skipf("no pseudo-terminals: %v", err)
	}
	defer master.Close()
	must(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	must(t, err)
	terminal, err := os.OpenFile("/dev/pts/"+strconv.Itoa(number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	defer terminal.Close()

	pid, _, _ := shell(t, "/", "echo; read x", terminal)
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		t.Skipf("no pidfd: %v", err)
	}
	must(t, unix.Close(fd))
	table, a := tableOf(pid), &fakeAdapter{name: "a"}
	a.discover = func() error {
		if a.list(); len(table.Named("sh")) == 1 {
			a.list(adapter.Descriptor{PID: pid})
		}
		return nil
	}
	_, log := start(t, Options{Host: adapter.Host{Processes: table}, Interval: time.Hour}, a)
	id := "a-" + strconv.Itoa(pid)
	log.await(t, "found "+id)
	if d := log.descriptor(id); d.Terminal.TTY != terminal.Name() || d.Project != "/" {
		t.Errorf("descriptor = %+v, want terminal %s and project /", d, terminal.Name())
	}
	must(t, syscall.Kill(pid, syscall.SIGKILL))
	log.await(t, "lost "+id)
}

func TestResourcesOfARealTree(t *testing.T) {
	pid, _, line := shell(t, "/", "while :; do :; done & echo $!; wait", nil)
	child, err := strconv.Atoi(line)
	must(t, err)
	s := New(Options{Host: adapter.Host{Processes: tableOf(pid, child)}})
	eventually(t, "the busy child to show in its parent's tree", func() bool {
		got := s.Resources(t.Context(), []int{pid})[pid]
		return got.Processes == 2 && got.MemoryBytes > 0 && got.CPUPercent > 0
	})
}

func TestForkThatHasStartedNoProgramIsNotListedUnderItsParentsName(t *testing.T) {
	pid, _, line := shell(t, t.TempDir(), `exec 3<&0; (read x <&3) & echo $!; wait`, nil)
	fork, err := strconv.Atoi(line)
	must(t, err)
	processes := tableOf(pid, fork)
	if _, running := processes.Find(fork); !running {
		t.Fatal("the fork has gone")
	}
	if got := processes.Named("sh"); len(got) != 1 || got[0].PID != pid {
		t.Errorf("listed %+v, want only process %d", got, pid)
	}
}
