package claudecode

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// A value reads valid JSON as gjson does, and never more than it is given of any other text.
func FuzzValue(f *testing.F) {
	f.Add(`{"a": [1, -2e3, true, null, {"b\\": "]\"\\"}], "c": "\n\u00e9\ud83d\ude00\/", "d": {}}`)
	f.Add(`{"a":"\`)
	f.Fuzz(func(t *testing.T, text string) {
		valid := gjson.Valid(text)
		var check func(v value)
		check = func(v value) {
			var got []value
			for _, member := range v.members {
				got = append(got, member)
			}
			for element := range v.elements {
				got = append(got, element)
			}
			want := gjson.Parse(string(v))
			var members []gjson.Result
			if want.Type == gjson.JSON {
				for _, member := range want.ForEach {
					members = append(members, member)
				}
			}
			if v.count() < 0 || len(v.text()) > 2*len(v) || valid && (len(got) != len(members) || v.str() != want.Str) {
				t.Fatalf("%q has the members %q, the text %q and the count %d", v, got, v.str(), v.count())
			}
			for i, member := range got {
				if valid && string(member) != members[i].Raw {
					t.Fatalf("member %d of %q is %q", i, v, member)
				}
				check(member)
			}
		}
		check(value(strings.TrimSpace(text)))
	})
}
