package follow

import "github.com/tidwall/gjson"

// Counted reports whether a usage object says what was used: input and output
// are counts, and so is each of the other fields that it has. A null is no zero.
func Counted(usage gjson.Result, input, output string, others ...string) bool {
	isCount := func(r gjson.Result) bool { return r.Type == gjson.Number && r.Num >= 0 }
	for _, name := range others {
		if r := usage.Get(name); r.Exists() && !isCount(r) {
			return false
		}
	}
	return isCount(usage.Get(input)) && isCount(usage.Get(output))
}
