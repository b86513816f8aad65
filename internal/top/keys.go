package top

import (
	"fmt"
	"math"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A binding is a key and what it does, as the screen tells it.
type binding struct{ key, does string }

var bindings = []binding{
	{"↑ ↓ j k", "Choose an agent, or scroll; also PgUp, PgDn, Home and End"},
	{"enter", "Show the agent in detail"},
	{"H", "Halt it at its next step, and write it a hint"},
	{"s", "Steer it: send a hint, which also releases it"},
	{"r", "Resume it with no hint"},
	{"f", "Go to its tmux pane"},
	{"/", "Filter by words of the id, state, project, branch, model or activity"},
	{"o O", "Sort by the next column; reverse the order"},
	{"esc", "Go back, or clear the filter"},
	{"q", "Quit. Halted agents stay halted"},
}

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	name := key.String()
	switch {
	case name == "ctrl+c":
		return tea.Quit
	case name == "ctrl+z":
		return tea.Suspend
	case m.move(name):
	case m.typing != nothing:
		return m.edit(key)
	case name == "q":
		return tea.Quit
	case name == "esc" && m.page == listPage:
		m.filter = field{}
		m.arrange()
	case name == "esc", m.page == helpPage, name == "enter" && m.page == detailPage:
		m.open(listPage)
	default:
		return m.command(name)
	}
	return nil
}

func (m *model) command(name string) tea.Cmd {
	switch name {
	case "?", "h", "f1": // Halting is a capital, since h is help in other tops.
		m.open(helpPage)
	case "enter":
		if m.listed() {
			m.open(detailPage)
		}
	case "/":
		m.open(listPage)
		m.typing = aFilter
	case "o":
		m.order, m.reversed = (m.order+1)%len(orders), false
		if orders[m.order].heading == hostHeading && !m.isHub() {
			m.order = (m.order + 1) % len(orders)
		}
		m.arrange()
	case "O":
		m.reversed = !m.reversed
		m.arrange()
	case "H":
		halt := m.control(event.ActionHalt, "")
		if halt != nil {
			m.startHint()
		}
		return halt
	case "s":
		if _, ok := m.target(); ok {
			m.startHint()
		}
	case "r":
		return m.control(event.ActionResume, "")
	case "f":
		return m.goToAgent()
	}
	return nil
}

// move takes a key that chooses a row or scrolls, and reports whether name is one.
func (m *model) move(name string) bool {
	const end = math.MaxInt32
	screenful := max(m.height-6, 1)
	steps := map[string]int{"up": -1, "down": 1, "pgup": -screenful, "pgdown": screenful}
	if m.typing == nothing {
		steps["k"], steps["g"], steps["home"] = -1, -end, -end
		steps["j"], steps["G"], steps["end"] = 1, end, end
	}
	step, moves := steps[name]
	switch {
	case !moves:
	case m.page != listPage:
		lines, room := m.text()
		last := max(len(lines)-room, 0)
		m.scroll = max(min(min(m.scroll, last)+step, last), 0)
	case !m.listed() && step == 1: // The next agent has moved up into the row.
		m.choose(m.cursor)
	default:
		m.choose(m.cursor + step)
	}
	return moves
}

func (m *model) open(p page) { m.page, m.scroll = p, 0 }

// startHint opens the hint's field below the agent's evidence. A draft is kept for the same agent.
func (m *model) startHint() {
	if m.hintFor != m.selected {
		m.hint, m.hintFor = field{}, m.selected
	}
	m.open(detailPage)
	m.typing = aHint
}

func (m *model) stopTyping() {
	m.typing = nothing
	m.open(listPage)
}

func (m *model) edit(key tea.KeyPressMsg) tea.Cmd {
	switch name := key.String(); {
	case name == "enter" && m.typing == aHint:
		if hint := strings.TrimSpace(m.hint.String()); hint != "" {
			return m.control(event.ActionSteer, hint)
		}
		m.tell(notice{"The hint is empty. Esc and then r resumes with none.", true})
	case name == "esc" && m.typing == aFilter:
		m.filter = field{}
		m.arrange()
		m.stopTyping()
	case name == "esc", name == "enter":
		m.stopTyping()
	case key.Text != "":
		m.write(key.Text)
	default:
		m.field().edit(name)
		m.refilter()
	}
	return nil
}

// write takes typed or pasted text. Outside a field a paste does nothing, and is never read as keys.
func (m *model) write(text string) {
	if m.typing == nothing {
		return
	}
	if !m.field().insert(text) {
		m.tell(notice{fmt.Sprintf("That was left out: the most is %d KiB.", maxFieldBytes>>10), true})
	}
	m.refilter()
}

func (m *model) field() *field {
	if m.typing == aHint {
		return &m.hint
	}
	return &m.filter
}

func (m *model) refilter() {
	if m.typing != aFilter {
		return
	}
	if m.arrange(); !m.listed() {
		m.choose(0)
	}
}

// offered is the keys to show now, the most needed first.
func (m *model) offered() []binding {
	switch {
	case m.typing == aHint:
		return []binding{{"enter", "send"}, {"esc", "back"}, {"↑↓", "scroll"}}
	case m.typing == aFilter:
		return []binding{{"enter", "keep"}, {"esc", "clear"}}
	case m.page == helpPage:
		return []binding{{"esc", "back"}, {"↑↓", "scroll"}}
	}
	acts := []binding{{"H", "halt"}, {"s", "steer"}, {"f", "focus"}}
	if a, _ := m.current(); a.Host != "" {
		acts = nil
	} else if a.Halt != nil {
		acts[0] = binding{"r", "resume"}
	}
	if m.page == detailPage {
		return slices.Concat([]binding{{"esc", "back"}}, acts, []binding{{"↑↓", "scroll"}, {"?", "help"}})
	}
	return slices.Concat([]binding{{"?", "help"}, {"q", "quit"}, {"enter", "detail"}}, acts, []binding{{"/", "filter"}, {"o", "sort"}})
}
