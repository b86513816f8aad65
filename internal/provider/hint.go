package provider

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
)

// A Draft is a request to which hints are added. It only ever inserts bytes.
type Draft struct {
	body    []byte
	history history
	edits   []edit
}

// An edit inserts text at an offset.
type edit struct {
	at   int
	text string
	// closes puts the text after all others at its offset.
	closes bool
}

// NewDraft reads a plain body or a WebSocket message, which must not change
// while the draft is in use. One that is not JSON has no place for a hint.
func NewDraft(p Protocol, body []byte) *Draft {
	d := &Draft{body: body}
	if json.Valid(body) {
		d.history.read(p, gjson.ParseBytes(body))
	}
	return d
}

// Add puts a hint after what is newest in the request. It returns the anchor by
// which [Draft.Restore] finds that place, or false if there is none.
func (d *Draft) Add(hint string) (anchor string, ok bool) {
	newest := d.history.newest
	if newest == nil {
		return "", false
	}
	d.insert(newest, hint)
	return d.history.anchorOf(newest), true
}

// Restore puts an earlier hint back, if the request has its anchor. Hints in
// one place stand in the order of the calls.
func (d *Draft) Restore(hint, anchor string) {
	if p := d.history.find(anchor); p != nil {
		d.insert(p, hint)
	}
}

func (d *Draft) insert(p *place, hint string) {
	if p.open != "" {
		d.edits = append(d.edits, edit{at: p.start, text: p.open}, edit{at: p.end, text: "}"}, edit{at: p.end, text: "]", closes: true})
		p.open = ""
	}
	quoted, _ := json.Marshal(hint) // a string always encodes
	d.edits = append(d.edits, edit{at: p.end, text: p.form(string(quoted))})
}

// Bytes returns the request with its hints, or nil if it has none.
func (d *Draft) Bytes() []byte {
	if len(d.edits) == 0 {
		return nil
	}
	size := len(d.body)
	for _, e := range d.edits {
		size += len(e.text)
	}
	rank := map[bool]int{true: 1}
	slices.SortStableFunc(d.edits, func(a, b edit) int { return cmp.Or(a.at-b.at, rank[a.closes]-rank[b.closes]) })
	out, done := make([]byte, 0, size), 0
	for _, e := range d.edits {
		out, done = append(append(out, d.body[done:e.at]...), e.text...), e.at
	}
	return append(out, d.body[done:]...)
}
