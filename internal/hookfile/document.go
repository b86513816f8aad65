package hookfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
)

const whitespace = " \t\r\n"

// A document is JSON text that is edited in place. remove undoes add to the
// byte, and what is added is laid out like the rest.
type document struct {
	text string
	// newline and indent are empty for a document on one line.
	newline, indent string
	comments        bool
}

// bare is the text with spaces in place of comments and trailing commas, where those are allowed.
func (d *document) bare() string {
	if !d.comments {
		return d.text
	}
	return string(pretty.Spec([]byte(d.text)))
}

func parse(text string, comments bool) (*document, error) {
	d := &document{text: text, comments: comments}
	body := strings.TrimPrefix(d.bare(), "\ufeff")
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(body), new(json.RawMessage))); bad {
		return nil, fmt.Errorf("line %d is not valid JSON: %w", 1+strings.Count(body[:max(syntax.Offset-1, 0)], "\n"), syntax)
	}
	root := d.root()
	if !root.IsObject() {
		return nil, errors.New("it is not a JSON object")
	}
	members := root.members()
	if len(members) > 0 && !strings.Contains(root.Raw, "\n") {
		return d, nil
	}
	d.newline, d.indent = "\n", "  "
	if strings.Contains(text, "\r\n") {
		d.newline = "\r\n"
	}
	if len(members) > 0 {
		d.indent = cmp.Or(d.marginAt(members[0].start), d.indent)
	}
	return d, nil
}

// A node is a value and its place. Any edit makes it stale.
type node struct {
	gjson.Result
	key string
	// start is where its key begins, or else the value.
	start int
}

func (n node) end() int { return n.Index + len(n.Raw) }

func (d *document) root() node {
	text := d.bare()
	raw := strings.TrimLeft(text, "\ufeff"+whitespace)
	at := len(text) - len(raw)
	return node{Result: gjson.Result{Type: gjson.JSON, Raw: strings.TrimRight(raw, whitespace), Index: at}, start: at}
}

// members lists what an object or array holds.
func (n node) members() (members []node) {
	if n.Type != gjson.JSON {
		return nil
	}
	for key, value := range n.ForEach {
		member := node{Result: value, start: value.Index}
		if n.IsObject() {
			member.key, member.start = key.Str, key.Index
		}
		members = append(members, member)
	}
	return members
}

// member finds a key. Of several the last holds, as it does for the agents.
func (n node) member(key string) (found node) {
	for _, member := range n.members() {
		if member.key == key {
			found = member
		}
	}
	return found
}

// marginAt is the indentation of the line that has the offset.
func (d *document) marginAt(offset int) string {
	line := d.text[strings.LastIndexByte(d.text[:offset], '\n')+1 : offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func (d *document) splice(from, to int, text string) { d.text = d.text[:from] + text + d.text[to:] }

// add appends a value to an array, or with a key to an object.
//
// A container that was empty keeps what it held and one more space. By that,
// [document.remove] tells it from one that came with a value, with no record
// outside the file.
func (d *document) add(container node, key string, value any) {
	margin, colon := "", ":"
	if d.newline != "" {
		margin, colon = d.marginAt(container.Index), ": "
	}
	text := d.encode(value, margin+d.indent)
	if container.IsObject() {
		text = d.encode(key, "") + colon + text
	}
	text = d.newline + margin + d.indent + text
	if members := container.members(); len(members) > 0 {
		at := members[len(members)-1].end()
		d.splice(at, at, ","+text)
	} else {
		at := container.end() - 1
		d.splice(at, at, " "+text+d.newline+margin)
	}
}

// remove takes a member out of its container. It does nothing, and reports
// false, if the container is there only for that member and should go instead.
func (d *document) remove(container, member node) bool {
	members := container.members()
	switch {
	case member.start != members[0].start:
		before := members[slices.IndexFunc(members, func(n node) bool { return n.start == member.start })-1]
		d.splice(before.end(), member.end(), d.commentsBetween(before, member))
	case len(members) > 1:
		d.splice(member.start, members[1].start, d.commentsBetween(member, members[1]))
	default:
		mark := strings.LastIndex(d.text[container.Index:member.start], " "+d.newline)
		if mark < 0 {
			return false
		}
		d.splice(container.Index+mark, container.end()-1, "")
	}
	return true
}

// commentsBetween is what stands between two members but the comma, if that is more than space.
func (d *document) commentsBetween(a, b node) string {
	comma := a.end() + strings.IndexByte(d.bare()[a.end():], ',')
	if gap := d.text[a.end():comma] + d.text[comma+1:b.start]; strings.Trim(gap, whitespace) != "" {
		return gap
	}
	return ""
}

func (d *document) encode(value any, margin string) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(margin, d.indent)
	_ = encoder.Encode(value) // only strings, numbers and containers come here
	return strings.ReplaceAll(strings.TrimSuffix(text.String(), "\n"), "\n", d.newline)
}
