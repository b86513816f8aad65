package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"

	"github.com/agent-monitor-proxy/amp/internal/display"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
)

const barWidth = 24

// A progressBar shows the import on one line of a terminal.
type progressBar struct {
	out io.Writer
	// shown is the width of what is on the line.
	shown int
}

// update draws the import's status, or clears the line if there is no import.
func (b *progressBar) update(status json.RawMessage) {
	var p keeper.Progress
	line := ""
	if json.Unmarshal(status, &p) == nil && p.Importing && p.Bytes > 0 {
		done := min(p.BytesDone, p.Bytes)
		filled := int(barWidth * done / p.Bytes)
		line = fmt.Sprintf("Importing %s [%s%s] %3d%%", display.Plain(p.Depth), strings.Repeat("#", filled), strings.Repeat("-", barWidth-filled), 100*done/p.Bytes)
		if p.Files > 0 {
			line += fmt.Sprintf("  %s of %s files", humanize.Comma(int64(p.FilesDone)), humanize.Comma(int64(p.Files)))
		}
		if width := terminalWidth(b.out); width > 0 {
			line = runewidth.Truncate(line, width-1, "")
		}
	}
	if line != "" || b.shown > 0 {
		fmt.Fprintf(b.out, "\r%-*s\r", b.shown, line)
	}
	b.shown = len(line)
}
