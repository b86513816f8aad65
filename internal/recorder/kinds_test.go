package recorder

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestManualListsEachKindWithWhatItRequires(t *testing.T) {
	manual, err := os.ReadFile("../../docs/recording.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, k := range kinds() {
		var required []string
		for _, name := range object("", k.fields...).schema.Required {
			required = append(required, " `"+name+"`")
		}
		if row := fmt.Sprintf("| `%s` |%s |", k.name, strings.Join(required, ",")); !strings.Contains(string(manual), row) {
			t.Errorf("the manual lacks %s", row)
		}
	}
}

func TestScopesComeFromFieldsThatExist(t *testing.T) {
	for _, k := range kinds() {
		for _, name := range []string{k.file, k.module} {
			if name != "" && !slices.ContainsFunc(k.fields, func(f field) bool { return f.name == name }) {
				t.Errorf("%s has no field %s", k.name, name)
			}
		}
	}
}
