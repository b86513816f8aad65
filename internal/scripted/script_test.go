package scripted

import (
	"slices"
	"testing"

	"github.com/tidwall/gjson"
)

func TestStepRepeatsUntilTheModelIsToldInAnyRole(t *testing.T) {
	const hint = "stop \"now\"\n<b>"
	prompt, answer := object{"role": "user", "content": "Go on"}, object{"role": "assistant", "content": hint}
	other := object{"role": "user", "content": "Well?"}
	told := func(role string) object { return object{"role": role, "content": []object{{"text": "Hint: " + hint}}} }
	for _, c := range []struct {
		entries []object
		want    string
		places  []int
	}{
		{[]object{prompt, answer, other, answer, other}, "stuck", nil},
		{[]object{prompt, answer, other, answer, told("user")}, "freed", []int{2}},
		{[]object{prompt, answer, other, told("system"), told("user")}, "freed", []int{1, 1}},
		{[]object{prompt, answer, told("developer"), answer, other}, "Done.", []int{1}},
	} {
		for path, reply := range map[string]string{"/v1/messages": "content.1.text", "/v1/responses": "output.1.content.0.text"} {
			p := New()
			p.Script("Go on", Reply("stuck").UntilTold(hint), Reply("freed"))
			request := encode(object{"messages": c.entries, "input": c.entries, "tools": []object{{"name": "Bash"}}})
			got := gjson.Get(post(t.Context(), p, path, "", []byte(request)).Body.String(), reply).String()
			if places := p.Ledger()[0].Places(hint); got != c.want || !slices.Equal(places, c.places) {
				t.Errorf("%s answers %v with %q and places the hint at %v, want %q and %v", path, c.entries, got, places, c.want, c.places)
			}
		}
	}
}
