package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/knadh/koanf/v2"
	"go.yaml.in/yaml/v3"
)

const (
	maxFileBytes = 64 << 10
	nullTag      = "!!null"
)

func (l loader) readFile(path string) error {
	text, err := readLimited(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err // The caller names the path.
	} else if err != nil {
		return err
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%w (look for a tab, a no-break space or a stray ``` line: YAML takes plain spaces only)", err)
		}
		if err := l.readNode("", document.Content[0], filepath.Dir(path)); err != nil {
			return err
		}
	}
}

func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("the file is larger than the limit of %d KiB", maxFileBytes>>10)
	}
	return text, err
}

// readNode applies the value of key. A key with no value keeps its default.
func (l loader) readNode(key string, node *yaml.Node, dir string) error {
	node = resolve(node)
	setting, isSetting := l.find(key)
	switch {
	case !isSetting && !l.sections[key]:
		return l.unknown(key)
	case node.ShortTag() == nullTag:
		return nil
	case isSetting && setting.holdsSections():
		return l.readSections(key, node, dir)
	case isSetting:
		if err := l.readSetting(key, node, dir); err != nil {
			return fmt.Errorf("line %d: %w", node.Line, err)
		}
		return nil
	case node.Kind != yaml.MappingNode && key == "":
		return fmt.Errorf(`line %d: expected "key: value" lines`, node.Line)
	case node.Kind != yaml.MappingNode:
		return fmt.Errorf(`line %d: %s: expected indented "key: value" lines`, node.Line, key)
	}

	var section map[string]yaml.Node
	if err := node.Decode(&section); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(section)) {
		if join(key, name) == key {
			return l.unknown(name) // It has no name, and would stand for its own section.
		}
		if err := l.readNode(join(key, name), new(section[name]), dir); err != nil {
			return err
		}
	}
	return nil
}

func (l loader) readSetting(key string, node *yaml.Node, dir string) error {
	items, expected := []*yaml.Node{node}, "a single value"
	if setting, _ := l.find(key); setting.isList() {
		expected = "a list of values"
		if node.Kind == yaml.SequenceNode {
			items = node.Content
		}
	}
	texts := make([]string, len(items))
	for i, item := range items {
		if item = resolve(item); item.Kind != yaml.ScalarNode {
			return fmt.Errorf("%s: expected %s", key, expected)
		}
		texts[i] = item.Value
	}
	return l.set(key, texts, dir)
}

// readSections applies a list whose items have keys of their own.
func (l loader) readSections(key string, node *yaml.Node, dir string) error {
	setting, _ := l.find(key)
	itemType := setting.initial.Type().Elem()
	nodes, items := []*yaml.Node{node}, []any{}
	if node.Kind == yaml.SequenceNode {
		nodes = node.Content
	}
	for _, node := range nodes {
		item := loader{schema: schemaOf(key, reflect.Zero(itemType)), values: koanf.New("."), home: l.home}
		name := key
		if node = resolve(node); node.Kind == yaml.ScalarNode {
			if node.ShortTag() == nullTag || node.Value == "" {
				continue
			}
			name = join(key, firstKey(itemType))
		}
		if err := item.readNode(name, node, dir); err != nil {
			return err
		}
		items = append(items, item.values.Cut(key).Raw())
	}
	return l.values.Set(key, items)
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
