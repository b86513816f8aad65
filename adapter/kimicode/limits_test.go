package kimicode

import (
	"fmt"
	"os"
	"path/filepath"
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
