package hookfile

import (
	"strings"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/agent-monitor-proxy/amp/adapter"
)

var (
	commented = Bridge{Program: "/bin/amp", Agent: "robot", Holding: []string{"Stop"},
		Format: adapter.HookFormat{Comments: true, TimeoutUnit: time.Millisecond, NoStatusMessage: true}}
	listed = Bridge{Program: "/bin/amp", Agent: "robot", Format: adapter.HookFormat{Layout: adapter.HookLists, Version: 1}}
	tabled = Bridge{Program: "/my bin/amp", Agent: "robot", Format: adapter.HookFormat{Layout: adapter.HookTables}}
)

// roundTrip installs from one place and then from the bridge's, checks that
// uninstall restores the original, and returns the text in between.
func roundTrip(t *testing.T, b Bridge, original string) string {
	t.Helper()
	path, do, moved := settingsFile(t, original), applied(t), b
	moved.Program = "/old/amp"
	do(Install(path, moved, events))
	installed := do(Install(path, b, events))
	if again := do(Install(path, b, events)); again != installed || strings.Contains(again, "/old/") {
		t.Errorf("a further install made %q of %q", again, installed)
	}
	if restored := do(Uninstall(path, b)); restored != original {
		t.Errorf("%q came back as %q", original, restored)
	}
	return strings.TrimPrefix(installed, "\ufeff")
}

func TestCommentsStayAndTheTimeoutIsInTheAgentsUnit(t *testing.T) {
	for _, original := range []string{
		"", "// top\n{}\n// end", "{ // none \n}", "\ufeff{\r\n\t\"a\": \"http://x\" // b, \"hooks\": {\r\n}\r\n",
		`{/* é */"hooks":{"Stop":[/* none */]},}`, "{\n  \"hooks\": {\n    // \"Stop\": []\n  }\n}\n",
	} {
		bare := pretty.Ugly(pretty.Spec([]byte(roundTrip(t, commented, original))))
		const want = `[{"hooks":[{"type":"command","command":"/bin/amp hook robot","timeout":86400000}]}]`
		if got := gjson.GetBytes(bare, "hooks.Stop").Raw; got != want || !gjson.ValidBytes(bare) {
			t.Errorf("%q became %s", original, bare)
		}
	}
}

func TestWhatTheUserWroteBesideAnEntryOutlastsIt(t *testing.T) {
	const entry = `{"hooks":[{"command":"amp hook robot"}]}`
	const table = "[[ hooks ]]\ncommand = 'amp hook robot' # old\nevent = 'Stop'\n"
	for _, c := range []struct {
		bridge     Bridge
		text, want string
	}{
		{commented, `{"hooks":{"Stop":[1/*,*/,/*b*/` + entry + `]}}`, `{"hooks":{"Stop":[1/*,*//*b*/]}}`},
		{commented, `{"hooks":{"Stop":[` + entry + `,/*b*/1]}}`, `{"hooks":{"Stop":[/*b*/1]}}`},
		{tabled, "a = 1\n" + table + "# mine\n[b]\n", "a = 1\n# mine\n[b]\n"},
	} {
		if got := applied(t)(Uninstall(settingsFile(t, c.text), c.bridge)); got != c.want {
			t.Errorf("%q became %q, want %q", c.text, got, c.want)
		}
	}
}

func TestFlatListGetsItsVersionAndLosesOnlyThat(t *testing.T) {
	for _, original := range []string{
		"", "{}", `{"a":1}`, `{"version":1}`, `{"hooks":{},"version":1}`, `{"version":1,"hooks":{"Stop":[{"command":"say"}]}}`,
	} {
		installed := roundTrip(t, listed, original)
		if got := gjson.Get(installed, "[version,hooks.Stop.@reverse.0].@ugly").Raw; got != `[1,{"command":"/bin/amp hook robot"}]` {
			t.Errorf("%q became %s", original, installed)
		}
	}
}

func TestTablesHaveOnlyAnEventAndACommand(t *testing.T) {
	for _, original := range []string{
		"", "\n", "a = 1", "# a", "\ufeff", "\ufeff[a]\r\nb = 1\r\n\r\n", "[[hooks]]\nevent = 'Stop'\ncommand = 'say'\n[b]\n",
		"a = '''\n[[hooks]]\nevent = 'Stop'\ncommand = 'amp hook robot'\n'''\n",
	} {
		var got struct{ Hooks []map[string]string }
		check(t, toml.Unmarshal([]byte(roundTrip(t, tabled, original)), &got))
		if last := got.Hooks[len(got.Hooks)-1]; len(last) != 2 || last["event"] != "Stop" || last["command"] != tabled.Command() {
			t.Errorf("%q got the hooks %v", original, got.Hooks)
		}
	}
}

func TestOtherFormatsAreRefusedWithTheCause(t *testing.T) {
	for _, c := range []struct {
		bridge     Bridge
		text, want string
	}{
		{tabled, "a = 1\nb =\n", "line 2 is not valid TOML"},
		{tabled, "hooks = []\n", `"hooks" is not a list of [[hooks]] tables`},
		{listed, "{\n// no\n}", "line 2 is not valid JSON"},
		{commented, "{\n/* open", "is not valid JSON"},
	} {
		if _, err := Install(settingsFile(t, c.text), c.bridge, events); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gave %v, want %s", c.text, err, c.want)
		}
	}
}
