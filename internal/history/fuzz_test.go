package history

import (
	"errors"
	"testing"
)

// A cursor has one spelling, and any other text is the caller's fault.
func FuzzCursor(f *testing.F) {
	f.Add(place{at: 1767225600000, id: 7}.cursor())
	f.Add("c12.7")
	f.Fuzz(func(t *testing.T, cursor string) {
		if p, err := parsePlace(cursor); cursor != "" && (err == nil) != (p.cursor() == cursor) || err != nil && !errors.Is(err, ErrBadQuery) {
			t.Fatalf("%q is the place %+v (%v)", cursor, p, err)
		}
		if a, err := ParseArrival(cursor); err == nil && a.String() != cursor || err != nil && !errors.Is(err, ErrBadQuery) {
			t.Fatalf("%q is the arrival %v (%v)", cursor, a, err)
		}
	})
}
