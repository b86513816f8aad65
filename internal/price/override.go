package price

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// maxRate is the most that a million tokens can plausibly cost, in dollars.
const maxRate = 10_000

// keys says how to read each key that a mapping may have.
type keys map[string]func(*yaml.Node) error

// parseOverrides reads a mapping from model names to a price, or a list of dated prices.
func parseOverrides(data []byte) (table, error) {
	var root yaml.Node
	if err := yaml.Unmarshal(data, &root); err != nil {
		return table{}, err
	}
	t := table{rows: map[string]func() []Entry{}, digest: sha256.Sum256(data)}
	if len(root.Content) == 0 || root.Content[0].Tag == "!!null" {
		return t, nil
	}
	return t, eachKey(root.Content[0], func(model string, node *yaml.Node) error {
		if t.row(fold(model)) != nil {
			return errors.New("is given twice, in different spellings")
		}
		row, err := readRow(model, node)
		t.setRow(fold(model), row)
		return err
	})
}

func readRow(model string, node *yaml.Node) ([]Entry, error) {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode && len(node.Content) > 0 {
		items = node.Content
	}
	var row []Entry
	for _, item := range items {
		entry := Entry{Model: model, Source: SourceOverride}
		if err := readEntry(item, &entry); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(row, func(e Entry) bool { return e.From.Equal(entry.From) }) {
			return nil, fmt.Errorf("line %d: two prices have the same from date", item.Line)
		}
		row = append(row, entry)
	}
	slices.SortFunc(row, oldestFirst)
	return row, nil
}

func readEntry(node *yaml.Node, e *Entry) error {
	return readSchedule(node, &e.Schedule, keys{
		"from":      func(n *yaml.Node) error { return readDate(n, &e.From) },
		"fast":      func(n *yaml.Node) error { return readMultiplier(n, &e.Fast) },
		"webSearch": optionalRate(&e.WebSearch),
		"regions": func(n *yaml.Node) error {
			e.Regions = map[string]float64{}
			return eachKey(n, func(region string, n *yaml.Node) error {
				var multiplier float64
				err := readMultiplier(n, &multiplier)
				e.Regions[strings.ToLower(region)] = multiplier
				return err
			})
		},
		"tiers": func(n *yaml.Node) error {
			e.Tiers = map[string]Schedule{}
			return eachKey(n, func(name string, n *yaml.Node) error {
				var tier Schedule
				err := readSchedule(n, &tier, keys{})
				e.Tiers[tierName(name)] = tier
				return err
			})
		},
	})
}

func readSchedule(node *yaml.Node, s *Schedule, known keys) error {
	known["long"] = func(list *yaml.Node) error {
		if list.Kind != yaml.SequenceNode {
			return fmt.Errorf("line %d: want a list, as in [{above: 200000, input: 6, output: 22.5}]", list.Line)
		}
		for _, item := range list.Content {
			var long LongRates
			if err := readRates(item, &long.Rates, keys{"above": func(n *yaml.Node) error { return n.Decode(&long.Above) }}); err != nil {
				return err
			}
			if long.Above <= 0 {
				return fmt.Errorf("line %d: above must be a number of tokens", item.Line)
			}
			s.Long = append(s.Long, long)
		}
		slices.SortFunc(s.Long, shortestFirst)
		return nil
	}
	return readRates(node, &s.Rates, known)
}

// readRates reads a mapping of rates, which may also have the keys in known.
func readRates(node *yaml.Node, r *Rates, known keys) error {
	var input, output *float64
	maps.Copy(known, keys{
		"input": optionalRate(&input), "output": optionalRate(&output), "cacheRead": optionalRate(&r.CacheRead),
		"cacheWrite": optionalRate(&r.CacheWrite), "cacheWrite1h": optionalRate(&r.CacheWrite1h),
	})
	err := eachKey(node, func(key string, value *yaml.Node) error {
		if read, ok := known[key]; ok {
			return read(value)
		}
		return fmt.Errorf("line %d: unknown key; the keys here are %s", value.Line, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	})
	switch {
	case err != nil:
		return err
	case input == nil:
		return fmt.Errorf("line %d: input is missing", node.Line)
	case output == nil:
		return fmt.Errorf("line %d: output is missing", node.Line)
	}
	r.Input, r.Output = *input, *output
	return nil
}

// eachKey visits a mapping in the order of its keys, and puts the key before any error.
func eachKey(node *yaml.Node, visit func(key string, value *yaml.Node) error) error {
	if node.ShortTag() != "!!map" {
		return fmt.Errorf("line %d: want keys and values, as in my-model: {input: 3, output: 15}", node.Line)
	}
	var values map[string]yaml.Node
	if err := node.Decode(&values); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value := new(values[key])
		if value.Alias != nil {
			value = value.Alias
		}
		if err := visit(key, value); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

func optionalRate(into **float64) func(*yaml.Node) error {
	return func(n *yaml.Node) error {
		rate, err := strconv.ParseFloat(n.Value, 64)
		switch {
		case err != nil || !within(rate, 0, maxRate):
			return fmt.Errorf("line %d: %q is not a plain number from 0 to %d, such as 3.75", n.Line, n.Value, maxRate)
		case rate > 0 && rate < 1e-4:
			return fmt.Errorf("line %d: %s looks like dollars per token; give dollars per million tokens", n.Line, n.Value)
		}
		*into = &rate
		return nil
	}
}

func readMultiplier(n *yaml.Node, into *float64) (err error) {
	if *into, err = strconv.ParseFloat(n.Value, 64); err != nil || !within(*into, 0.01, 100) {
		return fmt.Errorf("line %d: %q is not a multiplier from 0.01 to 100, such as 1.1", n.Line, n.Value)
	}
	return nil
}

func readDate(n *yaml.Node, into *time.Time) (err error) {
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if *into, err = time.Parse(layout, n.Value); err == nil {
			return nil
		}
	}
	return fmt.Errorf("line %d: %q is not a date like 2026-03-13 or 2026-03-13T09:00:00+01:00", n.Line, n.Value)
}

// within is false for NaN.
func within(x, least, most float64) bool { return x >= least && x <= most }
