package main

import (
	"cmp"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

const columnGap = "  "

// A column is one column of a table.
type column struct {
	// cells starts with the heading.
	cells      []string
	alignRight bool
	// cutTo is the least width that the column may be cut to; zero keeps it whole.
	cutTo int
	// cutStart keeps the end of a cell that is cut, as suits a path.
	cutStart bool
	// dropOrder says when the column is left out of a table that is still too
	// wide, lowest first; zero keeps it.
	dropOrder int

	width int
}

// A tableOf builds a table with a row for each of its items.
type tableOf[T any] struct {
	items   []T
	columns []column
}

// add appends a column, in which an empty cell shows as a dash.
func (t *tableOf[T]) add(heading string, c column, cell func(T) string) {
	c.cells = []string{heading}
	for _, item := range t.items {
		c.cells = append(c.cells, cmp.Or(cell(item), "-"))
	}
	t.columns = append(t.columns, c)
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// terminalWidth is COLUMNS, or the width of the terminal at out, or else zero.
func terminalWidth(out io.Writer) int {
	if width, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && width > 0 {
		return width
	}
	if file, ok := out.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil {
			return width
		}
	}
	return 0
}

// renderTable lays out columns in lines of at most width cells, or of any
// width if that is zero.
func renderTable(columns []column, width int) string {
	for i := range columns {
		c := &columns[i]
		for row, cell := range c.cells {
			c.cells[row] = plain(cell)
			c.width = max(c.width, runewidth.StringWidth(c.cells[row]))
		}
	}
	if width > 0 {
		columns = fit(columns, width)
	}

	var table strings.Builder
	for row := range columns[0].cells {
		cells := make([]string, len(columns))
		for i, c := range columns {
			fill := runewidth.FillRight
			if c.alignRight {
				fill = runewidth.FillLeft
			}
			cell := c.cells[row]
			if excess := runewidth.StringWidth(cell) - c.width; c.cutStart && excess > 0 {
				cell = runewidth.TruncateLeft(cell, excess+1, "…")
			}
			cells[i] = fill(runewidth.Truncate(cell, c.width, "…"), c.width)
		}
		line := strings.TrimRight(strings.Join(cells, columnGap), " ")
		if width > 0 {
			line = runewidth.Truncate(line, width, "…")
		}
		table.WriteString(line + "\n")
	}
	return table.String()
}

// fit drops columns until the rest can be cut to width, and then cuts those
// that have the most to spare.
func fit(columns []column, width int) []column {
	spare := func(c column) int {
		if c.cutTo == 0 {
			return 0
		}
		return max(c.width-c.cutTo, 0)
	}
	measure := func() (excess, spared int) {
		excess = len(columnGap)*(len(columns)-1) - width
		for _, c := range columns {
			excess, spared = excess+c.width, spared+spare(c)
		}
		return excess, spared
	}

	excess, spared := measure()
	for order, last := 1, len(columns); excess > spared && order <= last; order++ {
		columns = slices.DeleteFunc(columns, func(c column) bool { return c.dropOrder == order })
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
