package top

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/display"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

const (
	// gutter is the cells before a row, for the cursor and the mark.
	gutter = 3
	// leastRows is how many rows the list keeps before the quota gets any.
	leastRows = 8
	// leastPreview is the fewest lines in which the selected agent is worth showing.
	leastPreview = 3
)

// list is the table, the selected agent in whatever room that leaves, and the quota.
func (m *model) list(room int) []string {
	quota := m.quota()
	if room-len(quota) <= min(len(m.agents)+1, leastRows) {
		quota = nil
	}
	lines := make([]string, room-len(quota))
	used := copy(lines, m.table(len(lines)))
	if m.listed() && len(lines)-used >= leastPreview {
		lines[used] = paint(faint, strings.Repeat("─", m.width))
		copy(lines[used+1:], m.agents[m.cursor].detail(m.now, m.width))
	}
	return slices.Concat(lines, quota)
}

func (m *model) table(room int) []string {
	switch {
	case m.daemon == nil:
		return []string{"Connecting…"}
	case len(m.Instances) == 0:
		return wrap(normal, "No agents are running. Start one, and it shows here; if it does not, `amp doctor` tells why.", m.width)
	case len(m.agents) == 0:
		return wrap(normal, "No agent matches. Esc clears the filter.", m.width)
	}
	columns := m.columns()
	var headings []string
	for _, c := range columns {
		headings = append(headings, c.Cells[0])
	}
	lines := []string{strings.Repeat(" ", gutter) + paint(faint, strings.TrimRight(strings.Join(headings, display.Gap), " "))}

	shown := len(m.agents)
	if shown >= room {
		shown = min(max(room-2, 1), shown)
	}
	first := max(min(m.anchor-shown/2, len(m.agents)-shown), 0)
	for row := first; row < first+shown; row++ {
		lines = append(lines, m.row(columns, row))
	}
	if m.listed() { // A selected agent that has moved out of sight is kept at the edge.
		lines[1+max(min(m.cursor-first, shown-1), 0)] = m.row(columns, m.cursor)
	}
	if shown < len(m.agents) {
		lines = append(lines, position(first, shown, len(m.agents)))
	}
	return lines
}

func (m *model) row(columns []display.Column, row int) string {
	a := m.agents[row]
	stateStyle, mark := a.look()
	styles := map[string]ansi.Style{"STATE": stateStyle, "MODEL": faint}
	if a.Context != nil {
		styles["CONTEXT"] = fullness(a.Context.Percent)
	}
	if a.Stale {
		for _, c := range columns {
			styles[strings.Trim(c.Cells[0], " ▾▴")] = faint
		}
	}
	cursor := " "
	if a.ID == m.selected {
		cursor, styles["ID"] = ">", chosen
	}
	var cells []string
	for _, c := range columns {
		cell := c.Cells[row+1]
		text := strings.TrimRight(cell, " ")
		cells = append(cells, paint(styles[strings.Trim(c.Cells[0], " ▾▴")], text)+cell[len(text):])
	}
	return paint(strong, cursor+mark) + " " + strings.TrimRight(strings.Join(cells, display.Gap), " ")
}

func (m *model) columns() []display.Column {
	const narrow = 120
	table := display.Table[agent]{Items: m.agents}
	add := func(heading string, c display.Column, cell func(agent) string) {
		if heading == orders[m.order].heading {
			c.DropOrder = 0
			if m.reversed {
				heading += "▴"
			} else {
				heading += "▾"
			}
		}
		table.Add(heading, c, cell)
	}
	figure := func(heading string, dropOrder int, cell func(event.Instance) string) {
		add(heading, display.Column{AlignRight: true, DropOrder: dropOrder}, func(a agent) string { return cell(a.Instance) })
	}
	// An id ends in its pid, which tells two agents of one type apart.
	add("ID", display.Column{CutTo: max(min(m.width/5, 18), 9), CutStart: true}, agent.briefID)
	if m.isHub() {
		add(hostHeading, display.Column{CutTo: 10, DropOrder: 10}, func(a agent) string { return history.HostName(a.Host) })
	}
	add("PROJECT", display.Column{CutTo: min(m.width/6, 10), DropOrder: 9}, func(a agent) string { return display.Folder(a.ProjectPath) })
	if m.width < narrow {
		add("STATE", display.Column{}, agent.briefState)
	} else {
		add("STATE", display.Column{}, agent.state)
	}
	add("FOR", display.Column{AlignRight: true, DropOrder: 8}, func(a agent) string { return display.Duration(m.now.Sub(a.since())) })
	add("MODEL", display.Column{CutTo: 18, DropOrder: 1}, func(a agent) string { return a.Model })
	figure("SUB", 3, subagentsAtWork)
	figure("CONTEXT", 5, display.Context)
	figure("TOKENS", 2, display.Tokens)
	figure("COST", 7, func(i event.Instance) string { return display.Cost(i.Stats.Usage) })
	figure("BURN", 4, display.Burn)
	add("ACTIVITY", display.Column{CutTo: m.width / 6, DropOrder: 6}, agent.why)
	return display.Layout(table.Columns, max(m.width-gutter, 1))
}

func subagentsAtWork(i event.Instance) string {
	n := 0
	for _, s := range i.Subagents {
		if display.IsWorking(s.State) || s.State == event.Waiting {
			n++
		}
	}
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

// quota has a line for each window of each provider, below a rule.
func (m *model) quota() []string {
	var names, uses []string
	widest := 0
	for _, r := range m.Summary.Quota {
		for _, w := range slices.SortedFunc(slices.Values(r.Windows), func(a, b event.QuotaWindow) int { return cmp.Compare(a.Minutes, b.Minutes) }) {
			used, resets := display.Window(w, r.ReadAt.Time(), m.now)
			use := paint(faint, resets)
			if used != "-" {
				use = fmt.Sprintf("%s %4s", meter(w.UsedPercent), used)
				if resets != "-" {
					use += "  resets " + resets
				}
			}
			name := display.Plain(r.Provider + " " + display.WindowName(w.Minutes))
			widest = max(widest, ansi.StringWidth(name))
			names, uses = append(names, name), append(uses, use+paint(faint, "  read "+display.Duration(m.now.Sub(r.ReadAt.Time()))+" ago"))
		}
	}
	if len(names) == 0 {
		return nil
	}
	lines := []string{paint(faint, strings.Repeat("─", m.width))}
	for n, name := range names {
		lines = append(lines, name+strings.Repeat(" ", widest-ansi.StringWidth(name)+2)+uses[n])
	}
	return lines
}
