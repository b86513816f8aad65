// Package adaptertest is the conformance kit for an [adapter.AgentAdapter].
//
// [Run] plays sessions of a pretend agent on a pretend machine, and holds the
// adapter to its contract, both alone and under amp's own discovery and state
// tracking. [Totals] adds up recordings of the real agent. Neither reads the
// real home folder or process table.
package adaptertest

import (
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

// A Machine is a temporary home folder and a process table in memory. Host
// gives the home, Spawn adds a process, SetOpenFiles says what it has open,
// and Kill ends it.
type Machine = sim.Machine

// An Agent is one pretend instance. Each of its steps writes at once what the
// real agent would: Prompt, CallTool, AskPermission, Approve, FinishTool,
// Reply, Interrupt and Exit. A step that the agent does not have returns
// [errors.ErrUnsupported], and the checks that need it are skipped.
type Agent = sim.Agent

// NewMachine returns a machine with no processes.
func NewMachine(home string) *Machine { return sim.NewMachine(home) }

// A Subject is an adapter under test.
type Subject struct {
	// New returns an adapter that has seen nothing yet.
	New func() adapter.AgentAdapter
	// Start starts a pretend agent in the project folder. It may become an
	// instance at once, or only with its first prompt.
	Start func(m *Machine, project string) (Agent, error)
	// Usage is given to the agent for each model call. Set it where the agent
	// reports other buckets than the default: Input, CacheRead, CacheWrite
	// and Output.
	Usage event.Tokens
	// NoUsage is for an agent whose files give no token counts.
	NoUsage bool
	// NoTimes is for an agent whose lines carry no times, so that two readings
	// may date a fact differently.
	NoTimes bool
}

// patience is how long a check waits for something that should happen.
const patience = 20 * time.Second

// checks are the promises of an adapter, by name.
var checks = []struct {
	name string
	run  func(*rig)
}{
	{"IdentityIsWellFormed", checkIdentity},
	{"EmptyHomeGivesNothing", checkEmptyHome},
	{"DescriptorIsStable", checkDescriptor},
	{"ExitLeavesNoGhost", checkExit},
	{"KillLeavesNoGhost", checkKill},
	{"ReusedPIDMakesNoGhost", checkReusedPID},
	{"RecordsAreValidAndExact", checkRecords},
	{"WatchDrainsWhenCancelled", checkDrain},
	{"AgentFilesAreUnchanged", checkFilesUnchanged},
	{"ArchiveEqualsWatch", checkArchiveEqualsWatch},
	{"ImportResumesAfterEachStep", checkResumeAfterSteps},
	{"ImportResumesAtEachLine", checkResumeAtLines},
	{"UnfitCheckpointReadsAll", checkUnfitCheckpoint},
	{"UsageEqualsRead", checkUsageEqualsRead},
	{"TurnGivesItsStatesAndEvents", checkTurn},
	{"PermissionPromptIsWaiting", checkPermission},
	{"InterruptedTurnIsIdle", checkInterrupt},
	{"TwoInstancesShareAFolder", checkTwoInstances},
	{"ReplayRebuildsAndPublishesNothing", checkReplay},
}

// Run checks each promise in a subtest, with a new adapter and machine. One
// that needs a step or an optional interface that the subject lacks is
// skipped. Every check also fails if the adapter leaves a goroutine behind.
func Run(t *testing.T, s Subject) {
	t.Helper()
	for _, check := range checks {
		t.Run(check.name, func(t *testing.T) { runCheck(t, s, patience, check.run) })
	}
}
