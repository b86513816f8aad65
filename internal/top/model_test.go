package top

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/display"
)

func costing(usd float64) event.Stats {
	return event.Stats{Usage: event.Usage{CostUSD: &usd, CostKnown: true, TotalTokens: 1200}, UsageKnown: true, BurnUSDPerHour: &usd}
}

func sample() []event.Instance {
	return []event.Instance{
		{ID: "busy-1", State: event.Thinking, StateChangedAt: 995_000, ProjectPath: "/src/商店", Title: "Add a cart", Stats: costing(2)},
		{ID: "asks-2", State: event.Waiting, Reason: event.ReasonPermission, StateChangedAt: 800_000, ProjectPath: "/src/blog", Activity: "rm -r drafts", Stats: costing(0)},
		{ID: "done-3", State: event.Completed, StateChangedAt: 900_000, ProjectPath: "/src/api", Stats: event.Stats{RequestCount: 1}},
	}
}

func readingOf(instances []event.Instance) reading {
	return reading{daemon: &client.Client{}, Snapshot: event.Snapshot{Instances: instances}}
}

func showing(t *testing.T, r reading) *model {
	m := newModel(t.Context(), Options{})
	m.now, m.width, m.height = time.UnixMilli(1_000_000), 120, 30
	m.Update(r)
	return m
}

// keys presses each key, and returns what the last one starts.
func (m *model) keys(names ...string) (started tea.Cmd) {
	special := map[string]rune{"enter": tea.KeyEnter, "esc": tea.KeyEscape, "left": tea.KeyLeft, "backspace": tea.KeyBackspace}
	for _, name := range names {
		key := tea.KeyPressMsg{Code: special[name]}
		if key.Code == 0 {
			key.Text = name
		}
		_, started = m.Update(key)
	}
	return started
}

func (m *model) screen() string { return ansi.Strip(m.View().Content) }

func (m *model) ids() string {
	var ids []string
	for _, a := range m.agents {
		ids = append(ids, a.ID)
	}
	return strings.Join(ids, " ")
}

func shows(t *testing.T, m *model, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(m.screen(), text) {
			t.Errorf("no %q in\n%s", text, m.screen())
		}
	}
}

func TestWhoWaitsIsFirstAndUnknownIsNotZero(t *testing.T) {
	m := showing(t, readingOf(sample()))
	shows(t, m, " 1 waiting ", "cost unknown", "$2.00+/h", `
   ID      PROJECT  STATE▾                FOR  MODEL  SUB  CONTEXT  TOKENS   COST     BURN  ACTIVITY
>! asks-2  blog     waiting (permission)   3m  -        -        -    1.2k  $0.00        -  rm -r drafts
   done-3  api      completed              1m  -        -        -       -      -        -  -
   busy-1  商店     thinking               5s  -        -        -    1.2k  $2.00  $2.00/h  Add a cart
`)
	if got := m.View().WindowTitle; got != "(1) amp top" {
		t.Errorf("the title is %q", got)
	}
}

func TestSortAndFilter(t *testing.T) {
	for keys, want := range map[string]string{
		"o":                          "busy-1 asks-2 done-3",
		"o O":                        "done-3 asks-2 busy-1",
		"o o o o o":                  "done-3 asks-2 busy-1",
		"/ C A R T":                  "busy-1",
		"/ q":                        "",
		"/ b o g left left l":        "asks-2",
		"/ 商 x backspace enter":      "busy-1",
		"/ a p i enter esc":          "asks-2 done-3 busy-1",
		"/ w a i t i n g enter j j ": "asks-2",
	} {
		m := showing(t, readingOf(sample()))
		if m.keys(strings.Fields(keys)...); m.ids() != want {
			t.Errorf("after %q: %q, want %q", keys, m.ids(), want)
		}
	}
}

func TestKeysNeverActOnAnAgentThatWasNotChosen(t *testing.T) {
	m := showing(t, readingOf(sample()))
	m.keys("j")
	moved := sample()
	moved[2].State = event.Idle
	m.Update(readingOf(moved))
	shows(t, m, ">  done-3")

	m.keys("s", "x")
	m.Update(readingOf(sample()[:2]))
	if m.keys("enter") != nil || m.keys("esc", "H") != nil || m.keys("r") != nil {
		t.Error("a key acted after its agent had exited")
	}
	shows(t, m, "done-3 has exited")

	if m.keys("j", "s"); m.selected != "busy-1" || m.hint.String() != "" {
		t.Errorf("%s has the draft %q", m.selected, m.hint.String())
	}
}

func TestSinkingSelectionLeavesThoseThatWaitInSight(t *testing.T) {
	instances := sample()
	for n := range 200 {
		instances = append(instances, event.Instance{ID: fmt.Sprint("more-", n), State: event.Thinking})
	}
	m := showing(t, readingOf(instances))
	instances[1].State, instances[1].Reason, instances[50].State = event.Idle, "", event.Waiting
	m.Update(readingOf(instances))
	shows(t, m, " ! more-47", ">  asks-2", "of 203")
}

func TestHintOutlastsARefusalAndAnOutage(t *testing.T) {
	m := showing(t, readingOf(sample()))
	m.Update(tea.PasteMsg{Content: "Hq"}) // With no field open, it is no keys.
	m.keys("s")
	m.Update(tea.PasteMsg{Content: "one\rtwo"})
	m.Update(tea.PasteMsg{Content: strings.Repeat("x", maxFieldBytes)})
	shows(t, m, "the most is 8 KiB")
	if m.keys("enter") == nil || m.keys("enter") != nil {
		t.Error("two enters did not send the hint once")
	}
	m.Update(answer{event.ActionSteer, sample()[1], errors.New("it is only watched")})
	shows(t, m, "Cannot steer asks-2: it is only watched")
	m.Update(outage{client.ErrNoDaemon})
	m.keys("enter")
	shows(t, m, "Reconnecting", "`amp start`", "Nothing was done", "Hint: one two")
	if got := m.hint.String(); got != "one\ntwo" {
		t.Errorf("the hint is %q", got)
	}
}

func TestLoopIsShownUntilItIsSteeredOrItsTurnEnds(t *testing.T) {
	looped := trouble{}.after(event.Event{Data: event.Loop{Summary: "make failed 3 times", Evidence: []event.ToolCall{
		{Name: "Bash", Summary: "make", ExitCode: new(2), OutputPreview: "no Makefile"},
	}}})
	r := readingOf(sample())
	r.troubles = map[string]trouble{"busy-1": looped}
	m := showing(t, r)
	m.keys("j", "s")
	shows(t, m, "thinking (loop)", "make failed 3 times", "Bash make (exit 2)", "no Makefile", "Hint:")

	for _, end := range []event.Payload{event.Intervention{Action: event.ActionSteer}, event.Completion{}, event.Message{Role: event.User}} {
		if looped.after(event.Event{Data: end}).loop != nil {
			t.Errorf("the loop outlasts %#v", end)
		}
	}
	if looped.after(event.Event{Data: event.Intervention{Action: event.ActionHalt}}).loop == nil {
		t.Error("a halt drops the evidence")
	}
}

func TestAHoldShowsItsLoopWithNoEvent(t *testing.T) {
	held := sample()
	held[1].Halt = &event.Halt{Cause: "loop", Loop: &event.Loop{Evidence: []event.ToolCall{{Name: "Bash", OutputPreview: "no Makefile"}}}}
	m := showing(t, readingOf(held))
	shows(t, m, "no Makefile")
	m.keys("s")
	shows(t, m, "no Makefile", "Hint:")
}

func TestSlowReadsAreMadeLessOften(t *testing.T) {
	for read, want := range map[time.Duration]time.Duration{time.Millisecond: readGap, 100 * time.Millisecond: 900 * time.Millisecond, time.Minute: quietGap} {
		if got := restAfter(read); got != want {
			t.Errorf("after a read of %v it rests %v, want %v", read, got, want)
		}
	}
}

func BenchmarkView(b *testing.B) {
	for _, agents := range []int{10, 500} {
		b.Run(fmt.Sprint(agents), func(b *testing.B) {
			var many []event.Instance
			for n := range agents {
				i := sample()[0]
				i.ID, i.Title = fmt.Sprint("claude-code-", n), strings.Repeat("Add a cart. ", 16)
				many = append(many, i)
			}
			m := newModel(b.Context(), Options{})
			m.width, m.height = 160, 50
			m.Update(readingOf(many))
			for b.Loop() {
				m.View()
			}
		})
	}
}

func TestEveryPageFitsAndKeepsAgentsTextInert(t *testing.T) {
	const text = "a\x1b]0;title\a\x1b[2J\x1b[5m\u009b2J\u202e\r\n日本語 👩‍💻 e\u0301"
	calls := []event.ToolCall{{Name: text, Summary: text, OutputPreview: text, Status: event.ToolError, Outcome: text}}
	r := readingOf(append(sample(), event.Instance{
		ID: text, DisplayName: text, ProjectPath: text, SessionID: text, State: event.Waiting, Reason: text, Title: text, Branch: text, Model: text, Version: text,
		Halt: &event.Halt{Cause: text, Summary: text}, Subagents: []event.Subagent{{ID: text, Title: text}}, Terminal: &event.Terminal{Tmux: text},
		Session: event.Conversation{Messages: []event.Message{{Role: text, ContentPreview: text}}, ToolCalls: calls},
	}))
	r.daemon.Health.Label = text
	r.troubles = map[string]trouble{text: {loop: &event.Loop{Summary: text + "!", Evidence: calls}, budget: text + "?"}}
	r.Summary.Quota = []event.QuotaReading{{Quota: event.Quota{Provider: text, Windows: []event.QuotaWindow{{UsedPercent: 140}}}}}
	ownStyle := regexp.MustCompile(`\x1b\[(|1|2|1;7|1;31|32|36|38;5;16;48;5;214)m|\n`)

	for _, keys := range []string{"", "enter", "enter G", "?", "s", "/"} {
		m := showing(t, r)
		m.keys(strings.Fields(keys)...)
		for _, msg := range []tea.Msg{nil, tea.PasteMsg{Content: text}, notice{text, true}, outage{errors.New(text)}} {
			m.Update(msg)
			for _, size := range [][2]int{{0, 0}, {1, 1}, {5, 3}, {12, 4}, {40, 10}, {41, 11}, {80, 24}, {300, 90}} {
				m.Update(tea.WindowSizeMsg{Width: size[0], Height: size[1]})
				content := m.View().Content
				if strings.ContainsFunc(ownStyle.ReplaceAllString(content, ""), display.IsControl) {
					t.Fatalf("after %q at %v there is a control in %q", keys, size, content)
				}
				for n, line := range strings.Split(content, "\n") {
					if ansi.StringWidth(line) > size[0] || n >= max(size[1], 1) {
						t.Fatalf("after %q, line %d is outside %v:\n%s", keys, n, size, content)
					}
				}
			}
		}
	}
}

func TestSmallScreenStillTellsWhoAndWhy(t *testing.T) {
	m := showing(t, readingOf(sample()))
	m.Update(tea.WindowSizeMsg{Width: 40, Height: 10})
	shows(t, m, "1 waiting", "asks-2  blog     permission   3m", "rm -r drafts", "? help")
}

func TestQuotaTellsItsReset(t *testing.T) {
	r := readingOf(nil)
	r.Summary.Quota = []event.QuotaReading{{ReadAt: 940_000, Quota: event.Quota{Provider: "openai", Windows: []event.QuotaWindow{
		{Minutes: 10080, UsedPercent: 99, ResetsAt: 999_000}, {Minutes: 300, UsedPercent: 42, ResetsAt: 8_200_000},
	}}}}
	shows(t, showing(t, r), "No agents are running", "openai 5-hour  ━━━━┄┄┄┄┄┄  42%  resets ", "(in 2h)  read 1m ago", "openai weekly  has reset")
}
