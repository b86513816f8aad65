package hookfile

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

var (
	bridge = Bridge{Program: "/bin/amp", Agent: "robot"}
	events = []string{"Start", "Stop"}
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func settingsFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "settings.json")
	check(t, os.WriteFile(path, []byte(text), 0o640))
	return path
}

// applied makes an edit, and returns the file's text then.
func applied(t *testing.T) func(Edit, error) string {
	return func(e Edit, err error) string {
		t.Helper()
		check(t, err)
		check(t, e.Apply())
		text, err := read(e.path)
		check(t, err)
		return text
	}
}

func TestInstallCanBeRepeatedAndUninstallRestoresEveryByte(t *testing.T) {
	const other = `{"matcher":"x","hooks":[{"type":"command","command":"say && /bin/amp hook robot"}]}`
	for _, original := range []string{
		`{}`, "{ }\n", "\n{\n}\n\n", `{"z":1.50,"a":"\u00e9<"}`, `{"hooks":{}}`, `{ "hooks": { "Stop": [ ] } }`,
		"{\n  \"hooks\": {}\n}\n", "{\n  \"hooks\": {\n    \"Stop\": []\n  },\n  \"a\": 1\n}",
		"\ufeff{\r\n\t\"a\": [1, 2] \r\n}\r\n",
		`{"hooks":{"Stop":[` + other + `],"Odd":3,"Odder":[1,{"hooks":"x"}]}}`,
		`{"hooks":{"Stop":[]},"hooks":{}}`,
	} {
		path, do := settingsFile(t, original), applied(t)
		installed := do(Install(path, bridge, events))
		var decoded struct{ Hooks map[string]json.RawMessage }
		check(t, json.Unmarshal([]byte(strings.TrimPrefix(installed, "\ufeff")), &decoded))
		for _, name := range events {
			if got := gjson.GetBytes(decoded.Hooks[name], "@reverse.0.hooks.0.command").Str; got != "/bin/amp hook robot" {
				t.Errorf("%s runs %q in %s", name, got, installed)
			}
		}
		if again := do(Install(path, bridge, events)); again != installed {
			t.Errorf("a second install made %q of %q", again, installed)
		}
		for range 2 {
			if restored := do(Uninstall(path, bridge)); restored != original {
				t.Errorf("%q came back as %q", original, restored)
			}
		}
	}
}

func TestAdditionsAreLaidOutLikeTheFile(t *testing.T) {
	got := applied(t)(Install(settingsFile(t, "{\r\n\t\"a\": 1\r\n}"), bridge, events))
	want := &document{newline: "\r\n", indent: "\t"}
	if got != want.encode(json.RawMessage(got), "") {
		t.Errorf("got %q", got)
	}
}

func TestFileThatInstallMadeIsRemovedAgain(t *testing.T) {
	path, do := filepath.Join(t.TempDir(), "new", "hooks.json"), applied(t)
	if text := do(Install(path, bridge, events)); !json.Valid([]byte(text)) {
		t.Fatalf("made %q", text)
	}
	do(Uninstall(path, bridge))
	if left, _ := os.ReadDir(filepath.Dir(path)); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestEntryOfAMovedAmpIsUpdatedInPlaceAndRemovedAlone(t *testing.T) {
	const before, after = `{"hooks":{"Stop":[{"hooks":[`, `{"command":"mine"}]}]}}`
	path, do := settingsFile(t, before+`{"command":"'/o ld/amp' hook robot --data-dir '/a'\\''b'","timeout":9}, `+after), applied(t)
	if got := do(Install(path, bridge, []string{"Stop"})); got != before+`{"command":"/bin/amp hook robot","timeout":9}, `+after {
		t.Errorf("installed %s", got)
	}
	if got := do(Uninstall(path, bridge)); got != before+after {
		t.Errorf("uninstalled to %s", got)
	}
}

func TestFileThatCannotBeUnderstoodIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"{\n// note\n}":                "line 2 is not valid JSON",
		`{"a":1,}`:                     "line 1 is not valid JSON",
		`[]`:                           "not a JSON object",
		`{"hooks":null}`:               `"hooks" is not an object`,
		`{"hooks":{"Stop":{}}}`:        `"hooks.Stop" is not a list`,
		strings.Repeat(" ", maxFile+1): "at most 8 MiB",
	} {
		if _, err := Install(settingsFile(t, text), bridge, events); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %s", text, err, want)
		}
	}
}

func TestAnotherProgramsChangeIsNotOverwritten(t *testing.T) {
	path := settingsFile(t, `{}`)
	edit, err := Install(path, bridge, events)
	check(t, err)
	check(t, os.WriteFile(path, []byte(`{"a":1}`), 0o600))
	if err := edit.Apply(); err == nil {
		t.Error("the edit was made")
	}
}

func needUnix(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs links, modes and sh")
	}
}

func TestLinkAndModeAreKept(t *testing.T) {
	needUnix(t)
	target, link := settingsFile(t, `{}`), filepath.Join(t.TempDir(), "link.json")
	check(t, os.Chmod(target, 0o664))
	check(t, os.Symlink(target, link))
	applied(t)(Install(link, bridge, events))
	info, err := os.Stat(target)
	check(t, err)
	if to, _ := os.Readlink(link); to != target || info.Mode() != 0o664 || info.Size() < 100 {
		t.Errorf("the link leads to %q, of mode %v and %d bytes", to, info.Mode(), info.Size())
	}
}

func TestShellReadsTheCommandAsItsWords(t *testing.T) {
	needUnix(t)
	b := Bridge{Program: `/it's a $HOME/"x"/amp`, Agent: "robot", Flags: []string{"--data-dir", "/d;`e` \\*"}}
	got, err := exec.Command("sh", "-c", `printf '%s|' `+b.Command()).Output()
	check(t, err)
	if want := b.Program + "|hook|robot|--data-dir|" + b.Flags[1] + "|"; string(got) != want || !bridge.Recognises(b.Command()) {
		t.Errorf("sh read %s, want %s; recognised: %v", got, want, bridge.Recognises(b.Command()))
	}
}

func TestInstallGivesAnEarlierInstallTimeToHold(t *testing.T) {
	const original = "{\n  \"a\": 1\n}\n"
	holding, do := bridge, applied(t)
	holding.Holding = []string{"Start"}
	path := settingsFile(t, original)
	do(Install(path, bridge, events))
	upgraded := do(Install(path, holding, events))
	if fresh := do(Install(settingsFile(t, original), holding, events)); upgraded != fresh {
		t.Errorf("an upgrade gives %s, and a first install %s", upgraded, fresh)
	}
	if got := gjson.Get(upgraded, "[hooks.Start.0.hooks.0.timeout,hooks.Stop.0.hooks.0.timeout]").Raw; got != "[86400]" {
		t.Errorf("the timeouts are %s", got)
	}
	for edited, want := range map[string]string{"60": "86400", "90000": "90000"} {
		got := do(Install(settingsFile(t, strings.Replace(upgraded, "86400", edited, 1)), holding, events))
		if got != strings.Replace(upgraded, "86400", want, 1) {
			t.Errorf("a timeout of %s gives %s", edited, got)
		}
	}
	if got := do(Uninstall(path, holding)); got != original {
		t.Errorf("uninstall leaves %s", got)
	}
}
