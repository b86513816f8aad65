package follow

import "testing"

func TestAPromptHasNoFlags(t *testing.T) {
	if args := []string{"--model=m", "--", "--help"}; !HasFlag(args, "--model") || HasFlag(args, "--help") {
		t.Errorf("only --model is a flag in %q", args)
	}
}
