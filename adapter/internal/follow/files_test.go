package follow_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
)

func saved(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSettingComesFromTheFirstFileThatHasIt(t *testing.T) {
	files := []string{"missing", saved(t, "\ufeff{\r\n// \"a\": \"comment\",\r\n\"b\": \"first\",}"), saved(t, `{"a":"second","b":"second"}`)}
	for key, want := range map[string]string{"a": "second", "b": "first", "c": ""} {
		if got := follow.Setting(key, files...).Str; got != want {
			t.Errorf("%s: got %q, want %q", key, got, want)
		}
	}
}

func TestFolderOfASettingIsResolved(t *testing.T) {
	home, project := t.TempDir(), t.TempDir()
	for _, c := range [][3]string{
		{"~", "", home}, {"~/a", project, filepath.Join(home, "a")}, {home, project, home},
		{"~a", project, filepath.Join(project, "~a")}, {"a", "", ""}, {"", project, ""},
	} {
		if got := follow.Resolve(c[0], home, c[1]); got != c[2] {
			t.Errorf("%q in %q: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestUsageWithAFieldThatIsNoCountIsUnknown(t *testing.T) {
	for usage, want := range map[string]bool{
		`{"in":1,"out":0}`: true, `{"in":1,"out":2,"cache":3}`: true,
		`{"in":null,"out":2}`: false, `{"in":1}`: false, `{"in":1,"out":-2}`: false,
		`{"in":"1","out":2}`: false, `{"in":1,"out":2,"cache":null}`: false, `null`: false,
	} {
		if got := follow.Counted(gjson.Parse(usage), "in", "out", "cache"); got != want {
			t.Errorf("%s: got %t", usage, got)
		}
	}
}
