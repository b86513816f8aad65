package discovery

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

type fakeProcess struct {
	row
	details
	usage
	zombie bool
}

type fakeKernel struct {
	mu                 sync.Mutex
	processes          map[int]fakeProcess
	err                error
	lists, rows, costs int
}

func newFakeKernel() *fakeKernel { return &fakeKernel{processes: map[int]fakeProcess{}} }

// old is a process that started an hour ago.
func old(pid int, name string, args ...string) fakeProcess {
	p := adapter.Process{PID: pid, Name: name, StartedAt: time.Now().Add(-time.Hour), StartTicks: 1}
	return fakeProcess{row: row{Process: p}, details: details{args: args}}
}

func (k *fakeKernel) set(processes ...fakeProcess) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, p := range processes {
		k.processes[p.PID] = p
	}
}

func (k *fakeKernel) fail(err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.err = err
}

func (k *fakeKernel) pids() (pids []int32, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.lists++
	for pid := range k.processes {
		pids = append(pids, int32(pid))
	}
	return pids, k.err
}

func (k *fakeKernel) row(pid int) (row, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.rows++
	if p, ok := k.processes[pid]; ok && !p.zombie {
		return p.row, k.err
	}
	return row{}, errGone
}

func (k *fakeKernel) details(pid int) details {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.costs++
	return k.processes[pid].details
}

func (k *fakeKernel) usage(pid int) (usage, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.costs++
	return k.processes[pid].usage, nil
}

func scanAfter(t *testing.T, table *table, wait time.Duration) {
	t.Helper()
	time.Sleep(wait)
	if err := table.refresh(time.Now()); err != nil {
		t.Fatal(err)
	}
}

func wantNamed(t *testing.T, table *table, name string, pids ...int) {
	t.Helper()
	var got []int
	for _, p := range table.Named(name) {
		got = append(got, p.PID)
	}
	if !slices.Equal(got, pids) {
		t.Fatalf("Named(%q) = %v, want %v", name, got, pids)
	}
}

func TestScansReadOnlyWhatIsNewOrDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := newFakeKernel()
		for pid := range 500 {
			k.set(old(1+pid, "sleep"))
		}
		table := newTable(k)
		scanAfter(t, table, 0)
		k.rows = 0
		for range rotation {
			scanAfter(t, table, defaultInterval)
			wantNamed(t, table, "agent")
		}
		if k.rows != 500 || k.costs != 0 {
			t.Errorf("%d scans read %d rows and %d details, want 500 and none", rotation, k.rows, k.costs)
		}
		k.set(old(900, "agent"))
		scanAfter(t, table, defaultInterval)
		wantNamed(t, table, "agent", 900)
	})
}

func TestAdaptersShareOneListingAtEachInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := newFakeKernel()
		start(t, Options{Host: adapter.Host{Processes: newTable(k)}}, &fakeAdapter{name: "a"}, &fakeAdapter{name: "b"})
		nextScan()
		nextScan()
		if k.lists != 3 {
			t.Errorf("three scans listed the processes %d times", k.lists)
		}
	})
}

func TestExecIsNoticed(t *testing.T) {
	for name, c := range map[string]struct {
		young, folderChanged bool
		scans                int
	}{
		"in a young process":       {young: true, scans: 1},
		"after a folder's change":  {folderChanged: true, scans: 1},
		"in any process, in a lap": {scans: rotation},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				k, p := newFakeKernel(), old(1, "sh", "sh")
				if c.young {
					p.StartedAt = time.Now()
				}
				k.set(p)
				table := newTable(k)
				wantNamed(t, table, "sh", 1)
				p.Name, p.args = "agent", []string{"agent", "run"}
				k.set(p)
				if c.folderChanged {
					table.doubt()
					scanAfter(t, table, time.Second)
				}
				for range c.scans {
					scanAfter(t, table, defaultInterval)
				}
				if got := table.Named("agent"); len(got) != 1 || !slices.Equal(got[0].Args, p.args) {
					t.Errorf("Named = %+v, want the process with its new arguments", got)
				}
			})
		})
	}
}

func TestStartSurvivesAClockChangeButNotAReusedPID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k, p := newFakeKernel(), old(1, "agent", "first")
		k.set(p)
		table := newTable(k)
		first := table.Named("agent")[0]

		p.StartedAt = p.StartedAt.Add(time.Minute)
		k.set(p)
		if got, _ := table.Find(1); !got.StartedAt.Equal(first.StartedAt) {
			t.Errorf("start moved from %v to %v", first.StartedAt, got.StartedAt)
		}

		p.StartTicks, p.args = 2, []string{"second"}
		k.set(p)
		scanAfter(t, table, defaultInterval)
		if got := table.Named("agent")[0]; !got.StartedAt.Equal(p.StartedAt) || got.Args[0] != "second" {
			t.Errorf("the reused PID shows as %+v", got)
		}
	})
}

func TestNamedMatchesWholeNamesOfOwnLivingProcesses(t *testing.T) {
	zombie, foreign := old(2, "agent"), old(3, "agent")
	zombie.zombie, foreign.foreign = true, true
	k := newFakeKernel()
	k.set(old(1, "agent"), zombie, foreign, old(4, "agent.EXE"), old(5, "agents"),
		old(6, "agent-with-a-lo", "/bin/agent-with-a-long-name"), old(7, "agent-with-a-lo", "/bin/agent-with-a-longer-name"))
	table := newTable(k)
	wantNamed(t, table, "agent", 1, 4)
	wantNamed(t, table, "agent-with-a-long-name", 6)
	if _, ok := table.Find(2); ok {
		t.Error("Find shows a zombie")
	}
	if _, ok := table.Find(3); !ok {
		t.Error("Find hides another user's process, though it was asked for by PID")
	}
}

func TestFailedReadIsNoExit(t *testing.T) {
	k := newFakeKernel()
	k.set(old(1, "agent"))
	table := newTable(k)
	wantNamed(t, table, "agent", 1)
	k.fail(errors.New("too many open files"))
	if _, ok := table.Find(1); !ok {
		t.Error("Find lost the process")
	}
}

func TestResourcesAddUpATreeAndItsShortLivedChildren(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const ms = time.Millisecond
		process := func(pid, parent int, cpu, reaped time.Duration) fakeProcess {
			p := old(pid, "p")
			p.PPID, p.reaped, p.usage = parent, reaped, usage{cpu: cpu, memory: 100}
			return p
		}
		k := newFakeKernel()
		ending := process(4, 3, 500*ms, 0)
		k.set(process(1, 0, 0, 0), process(2, 1, 1000*ms, 0), process(3, 2, 0, 70*ms), ending)
		s := New(Options{Host: adapter.Host{Processes: newTable(k)}})
		time.AfterFunc(sampleWindow/2, func() {
			// 2 uses 50 ms, the new 5 uses 25, and 3 reaps 4 and others that used 300 more.
			ending.zombie = true
			k.set(process(1, 0, 9000*ms, 0), process(2, 1, 1050*ms, 0), process(3, 2, 0, 870*ms), ending, process(5, 3, 25*ms, 0))
		})
		got := s.Resources(t.Context(), []int{2, 4, 99})
		if want := (event.Resources{CPUPercent: 150, MemoryBytes: 300, Processes: 3}); len(got) != 1 || got[2] != want {
			t.Errorf("Resources = %+v, want only %+v", got, want)
		}
	})
}
