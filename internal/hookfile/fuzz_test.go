package hookfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/fuzztest"
)

// Whatever settings amp agrees to edit stay readable, and uninstalling gives back each byte.
func FuzzInstallAndUninstall(f *testing.F) {
	formats := []adapter.HookFormat{{}, {Comments: true}, {Layout: adapter.HookLists, Version: 1}, {Layout: adapter.HookTables}}
	for _, text := range []string{
		`{}`, `{"a":[1,{"b":"}"}],"hooks":{"Stop":[{"matcher":"*","hooks":[{"command":"true"}]}]}}`, `{"version":1,"hooks":{"Stop":[]}}`,
		"\ufeff{\r\n\t\"a\": 1, // one\r\n\t\"hooks\": { /* none */ },\r\n}\r\n", "{\n  \"hooks\": {\n    \"Stop\": [\n    ]\n  }\n}",
		"a = 1 # one\n\n[[hooks]]\nevent = \"Stop\"\ncommand = 'true'\n\n[b]\nc = \"\"\"\n\"\"\"",
		`{"hooks":{"Stop":[{"hooks":[{"command":"amp hook agent"},{"command":"true"}]},{"command":"amp hook agent"}]}}`,
		"[[hooks]]\ncommand = 'amp hook agent'\nevent = 'Stop'\n",
	} {
		f.Add(text, []byte{})
	}
	path, events := filepath.Join(f.TempDir(), "settings"), []string{"Stop", "PreToolUse"}
	f.Fuzz(func(t *testing.T, text string, edits []byte) {
		text = string(fuzztest.Spoil([]byte(text), edits))
		save := func(text string) {
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		for _, format := range formats {
			bridge := Bridge{Program: "/bin/amp", Agent: "agent", Format: format}
			if format.Layout == adapter.HookGroups {
				bridge.Holding = events[1:]
			}
			save(text)
			before, _ := Uninstall(path, bridge)
			installed, err := Install(path, bridge, events)
			if err != nil {
				continue
			}
			save(installed.After)
			if again, err := Install(path, bridge, events); err != nil || again.After != installed.After {
				t.Fatalf("%+v: %q became %q, and then %q (%v)", format, text, installed.After, again.After, err)
			}
			removed, err := Uninstall(path, bridge)
			hadNone := len(before.Events) == 0 && strings.Trim(text, "\ufeff"+whitespace) != ""
			if err != nil || hadNone && removed.After != text {
				t.Fatalf("%+v: %q came back as %q (%v)", format, text, removed.After, err)
			}
			save(removed.After)
			if again, err := Uninstall(path, bridge); err != nil || len(again.Events) > 0 {
				t.Fatalf("%+v: %q left %q (%v)", format, text, removed.After, err)
			}
		}
	})
}
