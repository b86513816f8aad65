package trust

import (
	"cmp"
	"fmt"
)

const runUnderProxy = "Start the agent with `amp run -- COMMAND`."

// seen is what a log shows that amp was in a position to see.
type seen struct {
	Coverage
	// allHosts says that the proxy was offered every host. proxied says that it was offered any.
	allHosts, proxied []fact
	// word is the agent's own reports of the kinds that the modes judge.
	word []fact
	// files is true if the agent's own files or hooks told of anything.
	files bool
	// unproxied counts the model calls that only the agent's files have, and reported those that it told of.
	unproxied, reported int
	// modelHosts is where the proxy saw prompts go.
	modelHosts []string
	tunnels    int
}

func (s *seen) note(f fact) {
	s.files = s.files || f.stated == Transcript
	switch f.Kind {
	case "proxy_coverage":
		if f.stated == Observed {
			s.proxied = append(s.proxied, f)
			if f.text("mode") == "all" {
				s.allHosts = append(s.allHosts, f)
			}
		}
	case "token_usage_checkpoint":
		s.ModelCalls.add(f.shown)
		if f.stated == Transcript {
			s.unproxied++
		} else if f.stated == SelfReported && modelOf(f) != "" {
			s.reported++
		}
	case "tool_call", "file_op":
		if f.Actor.Type != "tool" {
			s.Tools.add(f.shown)
		}
	case "intent":
		s.Prompts.add(f.shown)
	case "network_egress", "policy_change", "background_activity", "memory_op", "prompt_transform", "remote_code_load", "capability_snapshot":
		if f.stated == SelfReported && !f.Derived {
			s.word = append(s.word, f)
		}
	}
}

func (s *seen) noteTraffic(f fact, one Row) {
	s.Network.add(f.shown)
	if f.text("transport") == "tunnel" && one.Contact != Blocked {
		s.tunnels++
	}
	if f.stated == Observed && one.Type == modelAPI && one.Visibility == full && one.Contact != Blocked {
		s.modelHosts = union(s.modelHosts, one.Endpoint)
	}
}

func (s *Sight) add(basis Basis) {
	s.Basis = firmer(s.Basis, basis)
	switch basis {
	case Observed:
		s.Observed++
	case Transcript:
		s.Transcript++
	case Forensic:
		s.Forensic++
	default:
		s.SelfReported++
	}
}

// vouched reports whether amp itself stands behind any of facts.
func vouched(facts []fact) bool { return len(facts) > 0 && facts[0].shown == Observed }

func (s *seen) coverage() Coverage {
	c := s.Coverage
	for _, sight := range []*Sight{&c.Network, &c.ModelCalls, &c.Tools, &c.Prompts} {
		sight.Basis = cmp.Or(sight.Basis, Unseen)
	}

	switch n := &c.Network; {
	case vouched(s.allHosts):
		n.Basis = Observed
		n.NotSeen = "Traffic of programs that ignore the proxy's variables, or of hosts in NO_PROXY."
		if s.unproxied > 0 {
			n.NotSeen += fmt.Sprintf(" Where %s went that passed no proxy.", count(s.unproxied, "model call"))
		}
		if s.tunnels > 0 {
			n.NotSeen += fmt.Sprintf(" What went through %s that amp did not open.", count(s.tunnels, "tunnel"))
		}
		n.HowToSee = "Only a firewall can hold every program to the proxy. A capture can be attached as a proxy_trace."
	case vouched(s.proxied) || n.Observed > 0:
		n.NotSeen = "Every host but the model's, which alone is known to have been sent through the proxy."
		n.HowToSee = "Run the agent under `amp run` in its HTTPS proxy mode, or attach a proxy_trace."
	default:
		n.NotSeen, n.HowToSee = "All real traffic: amp has seen none of this session pass its proxy.", runUnderProxy+" Or attach a proxy_trace."
	}

	switch m := &c.ModelCalls; {
	case !vouched(s.proxied) && m.Observed == 0:
		m.NotSeen, m.HowToSee = "Calls that the agent does not write down, such as those for titles.", runUnderProxy
	case !s.files:
		m.NotSeen = "Which calls the transcript leaves out, since amp read none of the agent's files."
		m.HowToSee = "List the agent's folder in adapters.<type>.roots."
	default:
		m.NotSeen = "Calls to providers that the proxy does not decode, and any made while the session ran without it."
		m.HowToSee = "Look in the outbound matrix for their hosts, and resume sessions under `amp run` too."
	}

	c.Tools.NotSeen, c.Tools.HowToSee = "What a command or an MCP server did once it was called.", "Only a sandbox or the system's own audit log can tell."
	c.Prompts.NotSeen = "The system prompt, and what the agent, its hooks and its memory files add to a request."
	c.Prompts.HowToSee = "amp keeps no request bodies. An agent can report a change as a prompt_transform."
	if firmer(c.Tools.Basis, c.Prompts.Basis) == Unseen || firmer(c.Tools.Basis, c.Prompts.Basis) == SelfReported {
		watch := "Let amp watch the agent's files, or give it one with `amp ingest`."
		c.Tools.NotSeen, c.Tools.HowToSee = "Every call that the agent did not report.", watch
		c.Prompts.NotSeen, c.Prompts.HowToSee = "Every prompt that the agent did not report, and the system prompt.", watch
	}
	return c
}
