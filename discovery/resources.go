package discovery

import (
	"context"
	"math"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

// sampleWindow is the time over which CPU use is measured.
const sampleWindow = 250 * time.Millisecond

// Resources measures each of pids together with its descendants, which takes a
// quarter of a second. Nothing is sampled between calls. Memory is the sum of
// resident sizes, so pages that processes share count once for each.
//
// A process that is not running is left out. So is every process if ctx ends
// first, or if the host's table is not that of [SystemHost].
func (s *Scanner) Resources(ctx context.Context, pids []int) map[int]event.Resources {
	found := map[int]event.Resources{}
	if s.system == nil || len(pids) == 0 {
		return found
	}
	before := s.system.sample(pids)
	if len(before) == 0 {
		return found
	}
	if timing.Sleep(ctx, sampleWindow) != nil {
		return found
	}
	for pid, after := range s.system.sample(pids) {
		if earlier, ok := before[pid]; ok {
			found[pid] = after.since(earlier)
		}
	}
	return found
}

// A tree is a process and its descendants at one moment.
type tree struct {
	at      time.Time
	members map[int]member
}

type member struct {
	row
	usage
}

func (t *table) sample(roots []int) map[int]tree {
	trees := map[int]tree{}
	if t.refresh(time.Now()) != nil {
		return trees
	}
	for root, rows := range t.families(roots) {
		members := make(map[int]member, len(rows))
		for pid, r := range rows {
			if used, err := t.kernel.usage(pid); err == nil {
				members[pid] = member{r, used}
			}
		}
		if _, running := members[root]; running {
			trees[root] = tree{at: time.Now(), members: members}
		}
	}
	return trees
}

// families lists, for each root, it and its descendants by PID.
func (t *table) families(roots []int) map[int]map[int]row {
	t.mu.Lock()
	defer t.mu.Unlock()
	children := map[int][]int{}
	for pid, e := range t.entries {
		children[e.PPID] = append(children[e.PPID], pid)
	}
	families := map[int]map[int]row{}
	for _, root := range roots {
		if t.entries[root] == nil || t.current(root).gone {
			continue
		}
		family := map[int]row{root: t.current(root).row}
		for queue := []int{root}; len(queue) > 0; queue = queue[1:] {
			parent := family[queue[0]]
			for _, pid := range children[parent.PID] {
				if _, known := family[pid]; !known && t.current(pid).childOf(parent) {
					family[pid] = t.current(pid).row
					queue = append(queue, pid)
				}
			}
		}
		families[root] = family
	}
	return families
}

func (e *entry) childOf(parent row) bool {
	// On Windows an orphan keeps its parent's PID, which a later process may get.
	orphan := e.StartTicks == 0 && e.StartedAt.Before(parent.StartedAt)
	return !e.gone && e.PPID == parent.PID && !orphan
}

// since is what the tree holds, and the CPU that it has used since an earlier sample.
func (now tree) since(earlier tree) event.Resources {
	used := event.Resources{Processes: len(now.members)}
	// A build's short processes start and end between two samples, and show only
	// in their parents' reaped time. That also gains all the time of a child
	// from the earlier sample, which is taken off again.
	var cpu, reaped time.Duration
	for _, m := range now.members {
		used.MemoryBytes += m.memory
		cpu += m.cpu
		reaped += m.reaped
	}
	for pid, old := range earlier.members {
		reaped -= old.reaped
		if m, ok := now.members[pid]; ok && m.Same(old.Process) {
			cpu -= old.cpu
		} else {
			reaped -= old.cpu
		}
	}
	share := (max(cpu, 0) + max(reaped, 0)).Seconds() / now.at.Sub(earlier.at).Seconds()
	used.CPUPercent = math.Round(share*1000) / 10
	return used
}
