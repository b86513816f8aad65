package hookfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// A table is one [[hooks]] in TOML text.
type table struct {
	event, command string
	// lines runs from its header to the end of its last key's line.
	lines, commandValue span
}

type span struct{ from, to int }

// addTables appends a table for each event that has none. Each brings one line
// break before it, which removeTables takes too.
func (e *Edit) addTables(bridge Bridge, events []string) error {
	newline := "\n"
	if strings.Contains(e.Before, "\r\n") {
		newline = "\r\n"
	}
	quoted := func(text string) string { return new(document).encode(text, "") } // JSON's strings are TOML's too
	for _, event := range events {
		own, err := ownTables(e.After, bridge)
		if err != nil {
			return err
		}
		switch i := slices.IndexFunc(own, func(t table) bool { return t.event == event }); {
		case i < 0:
			e.After += strings.Join([]string{"", "[[hooks]]", "event = " + quoted(event), "command = " + quoted(bridge.Command()), ""}, newline)
		case own[i].command != bridge.Command():
			e.After = e.After[:own[i].commandValue.from] + quoted(bridge.Command()) + e.After[own[i].commandValue.to:]
		default:
			continue
		}
		if checkTOML(e.After) != nil {
			return errors.New(`"hooks" is not a list of [[hooks]] tables; rewrite it as one, or delete it if it is empty`)
		}
		e.Events = append(e.Events, event)
	}
	return nil
}

func (e *Edit) removeTables(bridge Bridge) error {
	own, err := ownTables(e.Before, bridge)
	for _, t := range slices.Backward(own) {
		// The table that followed may have taken this one's last line break.
		before, after := e.After[:t.lines.from], e.After[min(t.lines.to, len(e.After)):]
		// The line break stays if it is all that parts two lines.
		if shorter := strings.TrimSuffix(strings.TrimSuffix(before, "\n"), "\r"); after == "" || shorter == "" || strings.HasSuffix(shorter, "\n") {
			before = shorter
		}
		e.After = before + after
		e.Events = slices.Insert(e.Events, 0, t.event)
	}
	return err
}

func checkTOML(text string) error {
	err := toml.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), new(map[string]any))
	if syntax, placed := errors.AsType[*toml.DecodeError](err); placed {
		line, _ := syntax.Position()
		return fmt.Errorf("line %d is not valid TOML: %w", line, err)
	}
	return err
}

// ownTables lists the tables that call the bridge.
func ownTables(text string, bridge Bridge) ([]table, error) {
	if err := checkTOML(text); err != nil {
		return nil, err
	}
	body := strings.TrimPrefix(text, "\ufeff")
	bom := len(text) - len(body)
	place := func(n *unstable.Node) span {
		return span{bom + int(n.Raw.Offset), bom + int(n.Raw.Offset+n.Raw.Length)}
	}
	var parser unstable.Parser
	var tables []table
	inHooks := false
	for parser.Reset([]byte(body)); parser.NextExpression(); {
		expression := parser.Expression()
		keys := expression.Key()
		keys.Next()
		key := string(keys.Node().Data)
		if expression.Kind != unstable.KeyValue {
			if inHooks = expression.Kind == unstable.ArrayTable && key == "hooks" && keys.IsLast(); inHooks {
				from := max(bom, strings.LastIndexByte(text[:place(keys.Node()).from], '\n')+1)
				tables = append(tables, table{lines: span{from: from}})
			}
		} else if inHooks {
			t, value, end := &tables[len(tables)-1], expression.Value(), place(expression).to
			_, rest, _ := strings.Cut(text[end:], "\n")
			t.lines.to = len(text) - len(rest)
			switch key {
			case "event":
				t.event = string(value.Data)
			case "command":
				t.command, t.commandValue = string(value.Data), place(value)
			}
		}
	}
	return slices.DeleteFunc(tables, func(t table) bool { return !bridge.Recognises(t.command) }), parser.Error()
}
