// Package hookfile adds amp's hooks to an agent's settings, and takes them out
// again. Every other byte of the file stays as it is.
package hookfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// An Edit is a change to a settings file that has been worked out, and not yet made.
type Edit struct {
	// Before and After are the file's text. Empty is no file.
	Before, After string
	// Events lists those whose hooks change.
	Events []string

	path   string
	format adapter.HookFormat
}

// Install plans to have the bridge called at each of the events. An entry from
// an earlier install is updated where it stands, since an agent may remember
// its trust in hooks by their places.
func Install(path string, bridge Bridge, events []string) (Edit, error) {
	if bridge.Format.Layout == adapter.HookTables {
		return plan(path, bridge.Format, func(e *Edit) error { return e.addTables(bridge, events) })
	}
	return planJSON(path, bridge.Format, func(e *Edit, d *document) error {
		for _, name := range events {
			entry := []any{bridge.entry(name)}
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
			if !hooks.Exists() && bridge.Format.Version != 0 && !d.root().member("version").Exists() {
				d.add(d.root(), "version", bridge.Format.Version)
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
	want := bridge.handler(event)
	set("command", want.Command, func(old node) bool { return old.Str == want.Command })
	if want.Timeout > 0 {
		set("timeout", want.Timeout, func(old node) bool { return old.Num >= float64(want.Timeout) })
	}
	if want.StatusMessage != "" {
		set("statusMessage", want.StatusMessage, node.Exists)
	}
}

// Uninstall plans to remove every call of the bridge, wherever amp was at the
// time, along with what was only there to hold them.
func Uninstall(path string, bridge Bridge) (Edit, error) {
	if bridge.Format.Layout == adapter.HookTables {
		return plan(path, bridge.Format, func(e *Edit) error { return e.removeTables(bridge) })
	}
	return planJSON(path, bridge.Format, func(e *Edit, d *document) error {
		for _, event := range d.root().member("hooks").members() {
			before := d.text
			for own := findOwn(d, bridge, event.key); own != nil; own = findOwn(d, bridge, event.key) {
				removeOwn(d, own, bridge.Format)
			}
			if d.text != before {
				e.Events = append(e.Events, event.key)
			}
		}
		return nil
	})
}

// findOwn returns the way down to an event's first call of the bridge: the
// root, "hooks", the event, a group and its "hooks" if there are groups, and the handler.
func findOwn(d *document, bridge Bridge, event string) []node {
	root := d.root()
	hooks := root.member("hooks")
	groups := hooks.member(event)
	for _, group := range groups.members() {
		if bridge.Format.Layout == adapter.HookLists && bridge.Recognises(group.member("command").Str) {
			return []node{root, hooks, groups, group}
		}
		handlers := group.member("hooks")
		for _, handler := range handlers.members() {
			if bridge.Recognises(handler.member("command").Str) {
				return []node{root, hooks, groups, group, handlers, handler}
			}
		}
	}
	return nil
}

func removeOwn(d *document, way []node, format adapter.HookFormat) {
	const groupDepth = 3
	if len(way) > groupDepth+1 && len(way[groupDepth+1].members()) == 1 {
		way = way[:groupDepth+1] // a matcher is nothing without its hooks
	}
	for i := len(way) - 2; i > 0; i-- {
		if d.remove(way[i], way[i+1]) {
			return
		}
	}
	// A version that stands after amp's "hooks" came with it.
	if version := way[0].member("version"); format.Version != 0 && version.start > way[1].start {
		d.remove(way[0], version)
	}
	if !d.remove(d.root(), way[1]) {
		d.text = ""
	}
}

func plan(path string, format adapter.HookFormat, change func(*Edit) error) (Edit, error) {
	text, err := read(path)
	e := Edit{Before: text, After: text, path: path, format: format}
	if err == nil {
		err = change(&e)
	}
	if err != nil {
		return Edit{}, fmt.Errorf("%s is left as it is: %w", path, err)
	}
	return e, nil
}

func planJSON(path string, format adapter.HookFormat, change func(*Edit, *document) error) (Edit, error) {
	return plan(path, format, func(e *Edit) (err error) {
		d := &document{newline: "\n", indent: "  "}
		if strings.Trim(e.Before, "\ufeff"+whitespace) != "" {
			if d, err = parse(e.Before, format.Comments); err != nil {
				return err
			}
		}
		if err = change(e, d); len(e.Events) > 0 {
			e.After = d.text
		}
		return err
	})
}

// IsOn reports whether JSON settings have true under a top-level key.
func (e Edit) IsOn(key string) bool {
	return key != "" && (&document{text: e.After, comments: e.format.Comments}).root().member(key).Bool()
}
