package main

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/discovery"
	"github.com/agent-monitor-proxy/amp/internal/client"
)

// findID is resolveID that also knows the instances that have lately exited.
// For one of those it returns its last changes of state too, oldest first.
func findID(ctx context.Context, daemon *client.Client, running []event.Instance, name string) (id string, past []event.Event, err error) {
	if pid, err := strconv.Atoi(name); err == nil && !slices.ContainsFunc(running, func(i event.Instance) bool { return i.PID == pid }) {
		for agentType := range amp.DefaultConfig().Adapters {
			whole := adapter.Descriptor{PID: pid}.InstanceID(agentType)
			if id, past, _ := findID(ctx, daemon, nil, whole); id == whole {
				return id, past, nil
			}
		}
	}
	id, err = resolveID(running, name)
	if id == name {
		return id, nil, err
	}
	// The daemon takes the whole id of a lost instance over the start of a running one's.
	path := "/api/instances/" + url.PathEscape(name) + "/events?type=instance_discovered,state_change,instance_lost&limit=3"
	if daemon.Get(ctx, path, &past) == nil && len(past) > 0 {
		if last := past[len(past)-1]; last.Type == event.TypeInstanceLost && (id == "" || last.InstanceID == name) {
			return last.InstanceID, past, nil
		}
	}
	return id, nil, err
}

// findRunning connects to the daemon, and finds the running instance that name means.
func (a *app) findRunning(ctx context.Context, name string) (*client.Client, event.Instance, error) {
	daemon, _, err := a.connect(ctx)
	if err != nil {
		return nil, event.Instance{}, err
	}
	var running []event.Instance
	if err := daemon.Get(ctx, "/api/instances", &running); err != nil {
		return nil, event.Instance{}, err
	}
	id, _, err := findID(ctx, daemon, running, name)
	if err != nil {
		return nil, event.Instance{}, err
	}
	index := slices.IndexFunc(running, func(i event.Instance) bool { return i.ID == id })
	if index < 0 {
		return nil, event.Instance{}, fmt.Errorf("%s has exited", id)
	}
	return daemon, running[index], nil
}

// resolveID finds the one instance that name means: by its id, its process id,
// the start of its id, or the start of its session's id.
func resolveID(instances []event.Instance, name string) (string, error) {
	// ls ends an id that it has cut with an ellipsis, which gets copied along.
	prefix := strings.TrimSuffix(name, "…")
	if prefix == "" {
		return "", usagef("an id is empty")
	}
	for _, matches := range []func(event.Instance) bool{
		func(i event.Instance) bool { return i.ID == name },
		func(i event.Instance) bool { return i.PID != 0 && strconv.Itoa(i.PID) == name },
		func(i event.Instance) bool { return strings.HasPrefix(i.ID, prefix) },
		func(i event.Instance) bool { return strings.HasPrefix(i.SessionID, prefix) },
	} {
		var ids []string
		for _, instance := range instances {
			if matches(instance) {
				ids = append(ids, instance.ID)
			}
		}
		if len(ids) == 1 {
			return ids[0], nil
		} else if len(ids) > 1 {
			return "", fmt.Errorf("%q is ambiguous: it matches %s", name, strings.Join(ids, ", "))
		}
	}
	return "", fmt.Errorf("no running agent matches %q; `amp ls` lists them", name)
}

// pidIn returns the pid that name is or ends in, or zero.
func pidIn(name string) int {
	pid, err := strconv.Atoi(name[strings.LastIndexByte(name, '-')+1:])
	if err != nil {
		return 0
	}
	return pid
}

// namesLiveProcess is true of a running process's pid, and of an id that ends in one.
func namesLiveProcess(name string) bool {
	host, err := discovery.SystemHost()
	if err != nil || pidIn(name) == 0 {
		return false
	}
	_, alive := host.Processes.Find(pidIn(name))
	return alive
}
