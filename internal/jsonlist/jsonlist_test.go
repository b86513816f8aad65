package jsonlist

import (
	"errors"
	"strings"
	"testing"
)

func TestOnlyElementsOfListsCount(t *testing.T) {
	for text, elements := range map[string]int{
		`[0]`:                              1,
		`[ {}, [ ], null, "" ]`:            4,
		`{"a": [1, [2, 3]], "b" : {}}`:     4,
		`[{"a": 1, "b": {"c": 2}}]`:        1,
		`["a,b[c", "\",[", "\\", "d:e{f"]`: 4,
		`[[[[`:                             4,
	} {
		if err := Check([]byte(text), elements); err != nil {
			t.Errorf("%s at its edge: %v", text, err)
		}
		if err := Check([]byte(text), elements-1); !errors.Is(err, ErrTooMany) {
			t.Errorf("%s past its edge: %v", text, err)
		}
	}
}

func TestNestingIsBoundedOutsideStrings(t *testing.T) {
	for text, want := range map[string]error{
		strings.Repeat(`{"a":`, 10_000):            nil,
		strings.Repeat(`{"a":`, 10_001):            errTooDeep,
		`"` + strings.Repeat("[", 10_001) + `"`:    nil,
		"[" + strings.Repeat("[],", 10_001) + "0]": nil,
	} {
		if err := CheckForGJSON([]byte(text)); !errors.Is(err, want) {
			t.Errorf("%.20s of %d bytes: %v", text, len(text), err)
		}
	}
}
