package adapter

import "encoding/json"

// A Launcher is an adapter that can send its agent's traffic through amp's
// proxy, for one process and without changing the agent's settings.
type Launcher interface {
	// LaunchInfo says what holds for every start of the agent.
	LaunchInfo() LaunchInfo
	// PlanLaunch finds out how a command would reach its provider without amp.
	// An error says why amp cannot stand in between; the command then runs as it is.
	PlanLaunch(command Command) (LaunchPlan, error)
}

// LaunchInfo is what holds for every start of an agent.
type LaunchInfo struct {
	// Programs are the agent's commands, without folder or extension.
	Programs []string
	// CAVariable names a file of roots that the agent trusts beside the system's.
	CAVariable string
	// ProxyVariables are where the agent looks for a proxy, the strongest
	// first. If there are none, it follows the usual conventions.
	ProxyVariables []string
	// Hosts are its vendor's model services, for the proxy to read beside the providers'.
	Hosts []string
}

// VendorHosts lists the Hosts of all the launchers among adapters.
func VendorHosts(adapters []AgentAdapter) (hosts []string) {
	for _, a := range adapters {
		if launcher, ok := a.(Launcher); ok {
			hosts = append(hosts, launcher.LaunchInfo().Hosts...)
		}
	}
	return hosts
}

// A Command is a start of an agent, as its user asked for it.
type Command struct {
	// Args follow the program's name.
	Args      []string
	Dir, Home string
	Getenv    func(name string) string
	// Typed is true if the user will type the command, so that further
	// arguments are a burden.
	Typed bool
	// Ask runs the agent's program with other arguments, and returns what it
	// prints, which is nothing if it cannot be run.
	Ask func(args ...string) string
}

// A LaunchPlan is how a command would reach its provider without amp.
type LaunchPlan struct {
	// Skip is true for a command that calls no model, such as a login.
	Skip bool
	// Provider is the name of the provider whose protocol the agent speaks.
	Provider string
	// Endpoint is the agent's own base URL, or empty for the provider's.
	Endpoint string
	// Mixes is true for an agent that can call several providers in one process.
	// It has no Provider or Endpoint: amp is its proxy, and Apply gives each
	// endpoint of its own to [Detour.Redirect].
	Mixes bool
	// Env has the variables that the agent's settings put over its environment.
	Env map[string]string
	// Detaches is true if the agent goes on in the background after the command ends.
	Detaches bool
	// Apply returns the command that goes through amp.
	Apply func(Detour) (Launch, error)
}

// A Detour is the way through amp for one command.
type Detour struct {
	// BaseURL is empty if the agent is to use amp as its proxy.
	BaseURL string
	// ToEndpoint is true if BaseURL stands for the plan's Endpoint. Otherwise
	// it stands for the provider's scheme and host.
	ToEndpoint bool
	// Redirect returns a base URL that stands for an endpoint, or nothing if
	// the agent is to keep the one that it has.
	Redirect func(endpoint string) string
	// Env has the variables that any program needs. Apply may add to it.
	Env map[string]string
	// WriteFile keeps a file that only the user can read, and returns its path.
	WriteFile func(name string, content []byte) (string, error)
	// Hooks is for an agent that can be given hooks for one process. It may be zero.
	Hooks OwnHooks
}

// OwnHooks is amp's hooks for one agent.
type OwnHooks struct {
	// Entries has the item of hooks.<event> for each event.
	Entries map[string]json.RawMessage
	// Recognises reports whether a hook's command calls amp already.
	Recognises func(command string) bool
}

// A Launch is a command that goes through amp. Its variables are in the Detour.
type Launch struct {
	// Args take the place of the command's. Any user can read them, so they hold no secret.
	Args []string
	// CarriesEnv is true if Args deliver the variables, which must then stay out
	// of the environment.
	CarriesEnv bool
	// Secret names variables that may hold the user's keys, and are never stored.
	Secret []string
	// Discard lists files to remove as soon as the command has ended.
	Discard []string
}
