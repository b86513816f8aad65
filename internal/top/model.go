package top

import (
	"context"
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/display"
)

const noticeTime = 8 * time.Second

type page int

const (
	listPage page = iota
	detailPage
	helpPage
)

type typing int

const (
	nothing typing = iota
	aFilter
	aHint
)

type model struct {
	ctx   context.Context // Bubble Tea's commands are given none.
	focus func(context.Context, event.Instance) (string, error)

	width, height int
	now           time.Time

	reading
	// outage is nil while the reading is current.
	outage error

	order    int
	reversed bool
	filter   field
	// agents is what passes the filter, in order.
	agents []agent
	// selected is an id, so that a key acts on the agent that its user chose
	// however the rows move. cursor is its row, or the last that it had.
	selected string
	cursor   int
	// anchor is the row that was last chosen. The list stays around it, so that
	// an agent that sinks cannot scroll those that wait off the screen.
	anchor int

	page   page
	scroll int
	typing typing
	hint   field
	// hintFor is the agent that hint was written for.
	hintFor string
	// busy is true while the daemon has yet to answer a halt, steer or resume.
	busy bool

	notice   notice
	noticeAt time.Time
}

// A notice tells how something that the user did has gone.
type notice struct {
	text   string
	failed bool
}

// An answer is the daemon's, to an action on an agent that stood as before does.
type answer struct {
	action event.Action
	before event.Instance
	err    error
}

func newModel(ctx context.Context, options Options) *model {
	m := &model{ctx: ctx, focus: options.Focus, now: time.Now(), order: max(slices.Index(Sorts(), options.Sort), 0)}
	m.filter.insert(options.Filter)
	return m
}

func (m *model) Init() tea.Cmd { return tick() }

func tick() tea.Cmd { return tea.Every(time.Second, func(now time.Time) tea.Msg { return now }) }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case time.Time:
		if m.now = msg; m.now.Sub(m.noticeAt) > noticeTime && !m.notice.failed {
			m.notice = notice{}
		}
		return m, tick()
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case reading:
		m.reading, m.outage = msg, nil
		m.arrange()
	case outage:
		m.outage = msg.error
	case notice:
		m.tell(msg)
	case answer:
		m.answered(msg)
	case tea.PasteMsg:
		m.write(msg.Content)
	case tea.KeyPressMsg:
		m.notice = notice{}
		return m, m.press(msg)
	}
	return m, nil
}

func (m *model) tell(n notice) { m.notice, m.noticeAt = n, m.now }

// arrange filters and sorts. It never moves the selection to another agent,
// which a key that is on its way would then halt.
func (m *model) arrange() {
	m.agents = nil
	for _, i := range m.Instances {
		if a := agentOf(i, m.troubles[i.ID]); a.matches(m.filter.String()) {
			m.agents = append(m.agents, a)
		}
	}
	slices.SortStableFunc(m.agents, orders[m.order].compare)
	if m.reversed {
		slices.Reverse(m.agents)
	}
	if row := slices.IndexFunc(m.agents, func(a agent) bool { return a.ID == m.selected }); row >= 0 {
		m.cursor = row
	} else if m.selected == "" {
		m.choose(0)
	}
}

func (m *model) choose(row int) {
	if len(m.agents) > 0 {
		m.cursor = max(min(row, len(m.agents)-1), 0)
		m.selected, m.anchor = m.agents[m.cursor].ID, m.cursor
	}
}

// current is the selected agent while it runs, whether or not it still passes the filter.
func (m *model) current() (agent, bool) {
	index := slices.IndexFunc(m.Instances, func(i event.Instance) bool { return i.ID == m.selected })
	if index < 0 {
		return agent{}, false
	}
	return agentOf(m.Instances[index], m.troubles[m.selected]), true
}

// target is the agent for a key to act on. If there is none it tells why.
func (m *model) target() (agent, bool) {
	a, running := m.current()
	switch {
	case m.outage != nil:
		m.tell(notice{"Nothing was done: amp cannot be reached.", true})
	case !running && m.selected != "":
		m.tell(notice{m.selected + " has exited.", true})
	case !running, m.page == listPage && !m.listed():
		m.tell(notice{"No agent is selected.", true})
	case a.Host != "":
		m.tell(notice{a.ID + " " + display.Remote(a.Instance) + ".", true})
	default:
		return a, true
	}
	return agent{}, false
}

// isHub is true while any agent is another machine's.
func (m *model) isHub() bool {
	return slices.ContainsFunc(m.Instances, func(i event.Instance) bool { return i.Host != "" })
}

func (m *model) listed() bool { return m.cursor < len(m.agents) && m.agents[m.cursor].ID == m.selected }

func (m *model) control(action event.Action, hint string) tea.Cmd {
	a, ok := m.target()
	if !ok || m.busy {
		return nil
	}
	m.busy = true
	daemon := m.daemon
	return func() tea.Msg {
		_, err := daemon.Control(m.ctx, a.ID, action, hint)
		return answer{action, a.Instance, err}
	}
}

func (m *model) answered(a answer) {
	m.busy = false
	switch {
	case a.err != nil:
		m.tell(notice{fmt.Sprintf("Cannot %s %s: %v", a.action, a.before.ID, a.err), true})
		if a.action == event.ActionHalt && m.typing == aHint && m.hint.String() == "" {
			m.stopTyping()
		}
	case a.action == event.ActionHalt:
		m.tell(notice{text: a.before.ID + " is halted until you steer or resume it."})
	default:
		m.tell(notice{text: display.Control(a.action, a.before)})
		if a.action == event.ActionSteer {
			m.hint = field{}
			m.stopTyping()
		}
	}
}

func (m *model) goToAgent() tea.Cmd {
	a, ok := m.target()
	if !ok {
		return nil
	}
	return func() tea.Msg {
		text, err := m.focus(m.ctx, a.Instance)
		if err != nil {
			return notice{err.Error(), true}
		}
		return notice{text: text}
	}
}
