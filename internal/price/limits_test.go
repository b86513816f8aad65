package price

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestWhatIsPastALimitIsUnpriced(t *testing.T) {
	var tiers strings.Builder
	for n := 1; n <= 9; n++ {
		fmt.Fprintf(&tiers, `, "input_cost_per_token_above_%[1]dk_tokens": %[1]de-6, "output_cost_per_token_above_%[1]dk_tokens": 1e-6`, n)
	}
	longest := strings.Repeat("x", 512)
	book := load(t, withUpdateFile(t))
	update(t, book, today, listed("tiered", 1, 1, tiers.String()), listed(longest, 1, 2, ""), listed(longest+"x", 1, 2, ""),
		listed("dearest", 1, 10_000, ""), listed("dearer", 1, 10_001, ""), listed("cheapest", 1, 0.0001, ""), listed("cheaper", 1, 0.00009, ""))

	for model, dollars := range map[string]float64{
		longest: 2, longest + "x": unpriced, "dearest": 10_000, "dearer": unpriced, "cheapest": 0.0001, "cheaper": unpriced,
	} {
		wantCost(t, book, output(model), today, dollars)
	}
	wantCost(t, book, call("tiered", event.Tokens{Input: million}), today, 8)
	wantCost(t, book, call("dearest", event.Tokens{Output: 100 * million}), today, 1_000_000)
	wantCost(t, book, call("dearest", event.Tokens{Output: 100*million + 1}), today, unpriced)
}
