package jsonlist

import (
	"testing"

	"github.com/tidwall/gjson"
)

func FuzzCount(f *testing.F) {
	f.Add([]byte(`{"a" : [1, [ ], {}, "],\"", {"b:":[null]}], "c":{"d":"\\"}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if got, _ := measure(text); gjson.ValidBytes(text) && got != elementsIn(gjson.ParseBytes(text)) {
			t.Fatalf("%s has %d elements, and %d are counted", text, elementsIn(gjson.ParseBytes(text)), got)
		}
	})
}

func elementsIn(value gjson.Result) (n int) {
	if value.Type != gjson.JSON {
		return 0
	}
	for _, member := range value.ForEach {
		if n += elementsIn(member); value.IsArray() {
			n++
		}
	}
	return n
}
