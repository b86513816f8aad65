package kimicode

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestOpenQuestionsAreBounded(t *testing.T) {
	var p parser
	for i := range 65 {
		p.ask(gjson.Parse(fmt.Sprintf(`{"id":"%d","kind":"question"}`, i)))
	}
	if len(p.Waits.Open) != 64 {
		t.Errorf("%d are open", len(p.Waits.Open))
	}
}

func TestAForkOfItselfHasBoundedAncestors(t *testing.T) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "state.json"), fmt.Appendf(nil, `{"forkedFrom":%q}`, filepath.Base(folder)), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := len(ancestorsOf(folder, readState(folder))); got != 64 {
		t.Errorf("%d generations were traced", got)
	}
}

func TestStateIsReadUpToItsLimit(t *testing.T) {
	const state = `{"forkedFrom":"a"}`
	folder := t.TempDir()
	for size, want := range map[int]string{8 << 20: "a", 8<<20 + 1: ""} {
		if err := os.WriteFile(filepath.Join(folder, "state.json"), []byte(state+strings.Repeat(" ", size-len(state))), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := readState(folder).forkedFrom; got != want {
			t.Errorf("of %d bytes: %q", size, got)
		}
	}
}
