package compat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"
)

// Values tells each value of a JSON document, and the length of each list. So a
// later document breaks it unless it differs only by further fields.
func Values(t testing.TB, document []byte) Surface {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%v in %.200s", err, document)
	}
	s := Surface{}
	s.addValue("", value)
	return s
}

func (s Surface) addValue(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			s.addValue(path+"."+name, member)
		}
	case []any:
		s.Promise("%s has %d items", path, len(value))
		for i, item := range value {
			s.addValue(fmt.Sprintf("%s[%d]", path, i), item)
		}
	default:
		// With no space left, no text can pass for a demand.
		text, _ := json.Marshal(value) // It was just decoded.
		s.Promise("%s = %s", path, bytes.ReplaceAll(text, []byte(" "), []byte(`\u0020`)))
	}
}
