package recorder

import (
	"context"
	"errors"
	"testing"
)

func TestOnlyValuesThatNobodyUsesAreForgotten(t *testing.T) {
	var all turns[int, string]
	held, release, _ := all.take(t.Context(), -1)
	*held = "in use"
	for key := range 20 * maxRemembered {
		_, done, _ := all.take(t.Context(), key)
		done()
	}
	if len(all.byKey) != maxRemembered {
		t.Errorf("%d values are kept, want %d", len(all.byKey), maxRemembered)
	}
	gone, leave := context.WithCancel(t.Context())
	leave()
	if _, _, err := all.take(gone, -1); !errors.Is(err, context.Canceled) {
		t.Errorf("a second caller got %v while the first had its turn", err)
	}
	release()
	if again, _, _ := all.take(t.Context(), -1); *again != "in use" {
		t.Errorf("the value is %q", *again)
	}
}
