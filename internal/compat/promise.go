// Package compat holds amp to what its releases have promised. Only tests
// import it. See docs/compatibility.md.
//
// A surface, such as the Go API, is told as lines, and a golden file has those
// of the last release. A line may come and may not go. A demand on callers is
// the other way round: it may go or loosen, and may come only with a new subject.
package compat

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const demands = " demands "

// Release is the version whose files .ci/compat is writing, or else empty.
func Release() string { return os.Getenv("COMPAT_RELEASE") }

// A Surface is a set of lines.
type Surface map[string]bool

// Promise adds something that callers may rely on.
func (s Surface) Promise(format string, args ...any) { s[fmt.Sprintf(format, args...)] = true }

// Demand adds something that the users of a subject must do. A limit is told
// as "maxSomething N" or "minSomething N".
func (s Surface) Demand(subject, format string, args ...any) {
	s[subject+demands+fmt.Sprintf(format, args...)] = true
}

// Breaks lists the changes since old that would break one of its users.
func (s Surface) Breaks(old Surface) (breaks []string) {
	for _, line := range old.lines() {
		if !s[line] && !strings.Contains(line, demands) {
			breaks = append(breaks, "gone: "+line)
		}
	}
	for _, line := range s.lines() {
		if subject, _, isDemand := strings.Cut(line, demands); isDemand && !old[line] && old[subject] && !old.hasStricter(line) {
			breaks = append(breaks, "new: "+line)
		}
	}
	return breaks
}

func (s Surface) hasStricter(demand string) bool {
	stem, limit, isLimit := splitLimit(demand)
	for line := range s {
		if oldStem, oldLimit, _ := splitLimit(line); isLimit && oldStem == stem {
			return strings.Contains(stem, demands+"max") && oldLimit < limit || strings.Contains(stem, demands+"min") && oldLimit > limit
		}
	}
	return false
}

func splitLimit(line string) (stem string, limit float64, ok bool) {
	last := strings.LastIndex(line, " ") + 1
	limit, err := strconv.ParseFloat(line[last:], 64)
	return line[:last], limit, err == nil
}

func (s Surface) lines() []string { return slices.Sorted(maps.Keys(s)) }

// Hold fails the test if s breaks a golden file. Under .ci/compat it writes the
// file, and prints what that withdraws.
func (s Surface) Hold(t testing.TB, golden string) {
	t.Helper()
	text, err := os.ReadFile(golden)
	if err != nil && Release() == "" || len(s) == 0 {
		t.Fatalf("%s: %d lines to hold, error %v", golden, len(s), err)
	}
	old := Surface{}
	for line := range strings.Lines(string(text)) {
		old[strings.TrimSpace(line)] = true
	}
	breaks := s.Breaks(old)
	if Release() == "" {
		if len(breaks) > 0 {
			t.Errorf("this breaks what %s promises; see docs/compatibility.md\n%s", filepath.Base(golden), strings.Join(breaks, "\n"))
		}
		return
	}
	for _, broken := range breaks {
		fmt.Printf("BREAK in %s, %s\n", filepath.Base(golden), broken)
	}
	if err := os.WriteFile(golden, []byte(strings.Join(s.lines(), "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
}
