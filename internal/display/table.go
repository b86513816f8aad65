package display

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

// Gap parts two columns.
const Gap = "  "

// A Column is one column of a table.
type Column struct {
	// Cells starts with the heading.
	Cells      []string
	AlignRight bool
	// CutTo is the least width that the column may be cut to; zero keeps it whole.
	CutTo int
	// CutStart keeps the end of a cell that is cut, as suits a path.
	CutStart bool
	// DropOrder says when the column is left out of a table that is still too
	// wide, lowest first; zero keeps it.
	DropOrder int

	width int
}

// A Table has a row for each of its items.
type Table[T any] struct {
	Items   []T
	Columns []Column
}

// Add appends a column, in which an empty cell shows as a dash.
func (t *Table[T]) Add(heading string, c Column, cell func(T) string) {
	c.Cells = []string{heading}
	for _, item := range t.Items {
		c.Cells = append(c.Cells, cmp.Or(cell(item), "-"))
	}
	t.Columns = append(t.Columns, c)
}

// Render lays out columns in lines of at most width cells, or of any
// width if that is zero.
func Render(columns []Column, width int) string {
	columns = Layout(columns, width)
	var table strings.Builder
	for row := range columns[0].Cells {
		cells := make([]string, len(columns))
		for i, c := range columns {
			cells[i] = c.Cells[row]
		}
		line := strings.TrimRight(strings.Join(cells, Gap), " ")
		if width > 0 {
			line = runewidth.Truncate(line, width, "…")
		}
		table.WriteString(line + "\n")
	}
	return table.String()
}

// Layout returns the columns that fit in width, with their cells made [Plain]
// and cut or padded alike. Those that may not be dropped can still be too wide.
func Layout(columns []Column, width int) []Column {
	for i := range columns {
		c := &columns[i]
		for row, cell := range c.Cells {
			c.Cells[row] = Plain(cell)
			c.width = max(c.width, runewidth.StringWidth(c.Cells[row]))
		}
	}
	if width > 0 {
		columns = fit(columns, width)
	}
	for _, c := range columns {
		fill := runewidth.FillRight
		if c.AlignRight {
			fill = runewidth.FillLeft
		}
		for row, cell := range c.Cells {
			if excess := runewidth.StringWidth(cell) - c.width; c.CutStart && excess > 0 {
				cell = runewidth.TruncateLeft(cell, excess+1, "…")
			}
			c.Cells[row] = fill(runewidth.Truncate(cell, c.width, "…"), c.width)
		}
	}
	return columns
}

// fit drops columns until the rest can be cut to width, and then cuts those
// that have the most to spare.
func fit(columns []Column, width int) []Column {
	spare := func(c Column) int {
		if c.CutTo == 0 {
			return 0
		}
		return max(c.width-c.CutTo, 0)
	}
	measure := func() (excess, spared int) {
		excess = len(Gap)*(len(columns)-1) - width
		for _, c := range columns {
			excess, spared = excess+c.width, spared+spare(c)
		}
		return excess, spared
	}

	excess, spared := measure()
	for order, last := 1, len(columns); excess > spared && order <= last; order++ {
		columns = slices.DeleteFunc(columns, func(c Column) bool { return c.DropOrder == order })
		excess, spared = measure()
	}
	for range min(excess, spared) {
		roomiest := 0
		for i, c := range columns {
			if spare(c) > spare(columns[roomiest]) {
				roomiest = i
			}
		}
		columns[roomiest].width--
	}
	return columns
}
