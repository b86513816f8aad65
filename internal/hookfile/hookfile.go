// Package hookfile adds amp's hooks to an agent's settings, and takes them out
// again. Every other byte of the file stays as it is.
package hookfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// An Edit is a change to a settings file that has been worked out, and not yet made.
type Edit struct {
	// Before and After are the file's text. Empty is no file.
	Before, After string
	// Events lists those whose hooks change.
	Events []string

	path string
}

// Install plans to have the bridge called at each of the events. An entry from
// an earlier install is updated where it stands, since an agent may remember
// its trust in hooks by their places.
func Install(path string, bridge Bridge, events []string) (Edit, error) {
	return plan(path, func(e *Edit, d *document) error {
		for _, name := range events {
			entry := []group{bridge.group(name)}
			before := d.text
			hooks := d.root().member("hooks")
			groups := hooks.member(name)
			own := findOwn(d, bridge, name)
			switch {
			case d.text == "":
				d.text = d.encode(map[string]any{"hooks": map[string]any{name: entry}}, "") + d.newline
			case !hooks.Exists():
				d.add(d.root(), "hooks", map[string]any{name: entry})
			case !hooks.IsObject():
				return errors.New(`"hooks" is not an object`)
			case !groups.Exists():
				d.add(hooks, name, entry)
			case !groups.IsArray():
				return fmt.Errorf(`"hooks.%s" is not a list`, name)
			case own == nil:
				d.add(groups, "", entry[0])
			default:
				update(d, bridge, name)
			}
			if d.text != before {
				e.Events = append(e.Events, name)
			}
		}
		return nil
	})
}

// update brings an event's entry up to date. A message that the user has put
// there stays, and so does a longer timeout.
func update(d *document, bridge Bridge, event string) {
	set := func(key string, value any, isFine func(node) bool) {
		own := findOwn(d, bridge, event)
		entry := own[len(own)-1]
		if old := entry.member(key); !old.Exists() {
			d.add(entry, key, value)
		} else if !isFine(old) {
			d.splice(old.Index, old.end(), d.encode(value, ""))
		}
	}
	want := bridge.group(event).Hooks[0]
	set("command", want.Command, func(old node) bool { return old.Str == want.Command })
	if want.Timeout > 0 {
		set("timeout", want.Timeout, func(old node) bool { return old.Num >= float64(want.Timeout) })
		set("statusMessage", want.StatusMessage, node.Exists)
	}
}

// Uninstall plans to remove every call of the bridge, wherever amp was at the
// time, along with what was only there to hold them.
func Uninstall(path string, bridge Bridge) (Edit, error) {
	return plan(path, func(e *Edit, d *document) error {
		for _, event := range d.root().member("hooks").members() {
			before := d.text
			for own := findOwn(d, bridge, event.key); own != nil; own = findOwn(d, bridge, event.key) {
				removeOwn(d, own)
			}
			if d.text != before {
				e.Events = append(e.Events, event.key)
			}
		}
		return nil
	})
}

// findOwn returns the way down to an event's first call of the bridge: the
// root, "hooks", the event, a group, its "hooks" and the handler.
func findOwn(d *document, bridge Bridge, event string) []node {
	root := d.root()
	hooks := root.member("hooks")
	groups := hooks.member(event)
	for _, group := range groups.members() {
		handlers := group.member("hooks")
		for _, handler := range handlers.members() {
			if bridge.Recognises(handler.member("command").Str) {
				return []node{root, hooks, groups, group, handlers, handler}
			}
		}
	}
	return nil
}

func removeOwn(d *document, way []node) {
	const groupDepth = 3
	if handlers := way[groupDepth+1]; len(handlers.members()) == 1 {
		way = way[:groupDepth+1] // a matcher is nothing without its hooks
	}
	for i, container := range slices.Backward(way[:len(way)-1]) {
		if d.remove(container, way[i+1]) {
			return
		}
	}
	d.text = ""
}

func plan(path string, change func(*Edit, *document) error) (Edit, error) {
	text, err := read(path)
	d := &document{newline: "\n", indent: "  "}
	if err == nil && strings.Trim(text, "\ufeff"+whitespace) != "" {
		d, err = parse(text)
	}
	e := Edit{Before: text, After: text, path: path}
	if err == nil {
		err = change(&e, d)
	}
	if err != nil {
		return Edit{}, fmt.Errorf("%s is left as it is: %w", path, err)
	}
	if len(e.Events) > 0 {
		e.After = d.text
	}
	return e, nil
}

// IsOn reports whether the settings have true under a top-level key.
func (e Edit) IsOn(key string) bool {
	return key != "" && (&document{text: e.After}).root().member(key).Bool()
}
