package adaptertest

import (
	"fmt"
	"maps"
	"regexp"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

func checkIdentity(r *rig) {
	id := r.adapter.Identity()
	if !regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`).MatchString(id.Type) {
		r.Errorf("Type = %q, want lower-case words joined by hyphens", id.Type)
	}
	if id.Name == "" {
		r.Errorf("Name is empty")
	}
}

func checkEmptyHome(r *rig) {
	before := r.homeFiles()
	if found := r.discover(); len(found) > 0 {
		r.Errorf("Discover = %+v, want nothing", found)
	}
	if archive, ok := r.adapter.(adapter.Archive); ok {
		if found, err := archive.Transcripts(r.Context(), r.host); len(found) > 0 || err != nil {
			r.Errorf("Transcripts = %+v, %v, want nothing and no error", found, err)
		}
	}
	r.askOptionalQuestions()
	if !maps.Equal(before, r.homeFiles()) {
		r.Errorf("the adapter wrote to the home folder")
	}
}

func (r *rig) askOptionalQuestions() {
	if namer, ok := r.adapter.(adapter.FolderNamer); ok && len(namer.Folders(r.host)) == 0 {
		r.Errorf("Folders is empty: it names folders whether or not they exist")
	}
	if diagnoser, ok := r.adapter.(adapter.Diagnoser); ok {
		for _, finding := range diagnoser.Diagnose(r.Context(), r.host) {
			if finding.Message == "" {
				r.Errorf("Diagnose gave a finding with no message: %+v", finding)
			}
		}
	}
}

func checkDescriptor(r *rig) {
	agent := r.start()
	first := r.describe(agent)
	if first.PID != 0 && first.PID != agent.PID() {
		r.Errorf("PID = %d, want %d or none", first.PID, agent.PID())
	}
	if first.ByID && first.SessionID == "" {
		r.Errorf("ByID is set, and SessionID is empty")
	}
	agentType := r.adapter.Identity().Type
	r.finishTurn(agent, func(event.State) {
		found := r.discover()
		if len(found) != 1 || found[0].InstanceID(agentType) != first.InstanceID(agentType) || !found[0].StartedAt.Equal(first.StartedAt) {
			r.Fatalf("Discover = %+v, want the one instance with the name and StartedAt of %+v", found, first)
		}
	})
}

func checkExit(r *rig) {
	agent, _ := r.playTurn()
	r.describe(agent)
	r.step(agent.Exit())
	r.awaitNoInstance()
}

func checkKill(r *rig) {
	r.kill(r.start())
	r.awaitNoInstance()
}

func checkReusedPID(r *rig) {
	agent := r.start()
	r.kill(agent)
	r.machine.Spawn(adapter.Process{
		PID: agent.PID(), Name: "sleep", Args: []string{"sleep", "60"}, StartedAt: time.Now().Add(time.Minute),
	}, r.project)
	r.awaitNoInstance()
}

func (r *rig) kill(agent Agent) {
	if agent.PID() == 0 {
		r.Skipf("the agent has no process of its own")
	}
	r.describe(agent)
	r.machine.Kill(agent.PID())
}

// awaitNoInstance also asks a new adapter, as after a restart of amp.
func (r *rig) awaitNoInstance() {
	r.Helper()
	for _, r.adapter = range []adapter.AgentAdapter{r.adapter, r.subject.New()} {
		r.await(func() error {
			if found := r.discover(); len(found) > 0 {
				return fmt.Errorf("a ghost is still listed: %+v", found)
			}
			return nil
		})
	}
}
