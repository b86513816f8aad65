package display

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzPlain(f *testing.F) {
	f.Add("a\x1b]0;title\a\r\n\u202e\x9b é")
	f.Fuzz(func(t *testing.T, text string) {
		if got := Plain(text); strings.ContainsFunc(got, IsControl) || !utf8.ValidString(got) || Plain(got) != got {
			t.Fatalf("%q is shown as %q", text, got)
		}
	})
}
