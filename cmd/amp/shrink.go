package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	shrinkCheck = 10 * time.Second
	// quietBytes is the most that an idle daemon allocates between two checks,
	// and workBytes how much work is worth shrinking after.
	quietBytes = 2 << 20
	workBytes  = 8 << 20
)

// shrinkAtRest calls shrink each time the process has come to rest after its
// start or after work. It is for the daemon alone: a library leaves its host's
// memory as it is.
func shrinkAtRest(ctx context.Context, allocated func() uint64, shrink func()) {
	ticker := time.NewTicker(shrinkCheck)
	defer ticker.Stop()
	for work, before := uint64(workBytes), allocated(); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := allocated()
		if now-before > quietBytes {
			work += now - before
		} else if work >= workBytes {
			work = 0
			shrink()
		}
		before = now
	}
}

func allocatedBytes() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func giveMemoryBack() {
	debug.FreeOSMemory()
	unmapProgram()
}

// collectLessOften trades memory for time, in a command that is waited for and
// soon gone. A user's own GOGC stays in force.
func collectLessOften() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(160)
	}
}
