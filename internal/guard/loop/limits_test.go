package loop

import (
	"strings"
	"testing"
)

func TestLongInputEqualsOnlyItsExactCopy(t *testing.T) {
	for size, loops := range map[int]int{32 << 10: 1, 32<<10 + 1: 0} {
		const head = `{"command":"make","description":"`
		attempt := func(letter string) script {
			return tool("Bash", head+strings.Repeat(letter, size-len(head)-2)+`"}`, "broke").fails()
		}
		wantLoops(t, "other descriptions", seq(attempt("a"), attempt("b"), attempt("c")).loops(), loops)
		wantLoops(t, "exact copies", times(3, attempt("a")).loops(), 1)
	}
}
