package claudecode

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestValuesReadAsEncodingJSONDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{`"`, `\`, `\\`, "{", "}", "[", "]", ",", ":", "\n", "\t", "\r\b\f", "\x01", "<", "é", "😀", "word ", `"type":"assistant"`}
	for range 2000 {
		var want string
		for range random.IntN(8) {
			want += pieces[random.IntN(len(pieces))]
		}
		encoded, err := json.MarshalIndent(map[string]any{"a": []any{want, map[string]any{"z": want}, nil}, "b": want, "c": 7, "z": true}, "", strings.Repeat(" ", random.IntN(2)))
		if err != nil {
			t.Fatal(err)
		}
		v := value(encoded)
		if v.member("b").text() != want || v.member("c").count() != 7 || !v.member("z").isTrue() {
			t.Fatalf("misread %s", v)
		}
		if cut := v[:random.IntN(len(v))].member("b"); cut != "" && cut.str() != want {
			t.Fatalf("a cut line gave %q of %s", cut, v)
		}
	}
}
