package service

import (
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// awkward has what systemd, XML or the library's templates would read as more than text.
const awkward = `a b "c" 'd' \n %h $HOME {{end}} <&> é`

func TestSystemdReadsTheUnitAsItWasMeant(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip(err)
	}
	dir := t.TempDir()
	program, file := filepath.Join(dir, "my amp 100% {{é}}"), filepath.Join(dir, Name+".service")
	unit, err := systemdUnit(Definition{Program: program, Args: []string{"/50%h $HOME/x"}, Env: map[string]string{"CLAUDE_CONFIG_DIR": awkward}})
	if err != nil || strings.Contains(unit, "{") {
		t.Fatalf("got %v and:\n%s", err, unit)
	}
	for name, text := range map[string]string{program: "#!/bin/sh\n", file: unit} {
		if err := os.WriteFile(name, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	_ = os.Chmod(file, 0o644)
	verify := func(level string) string {
		cmd := exec.Command("systemd-analyze", "verify", "--user", "--man=no", file)
		cmd.Env = []string{"HOME=" + dir, "XDG_RUNTIME_DIR=" + dir, "SYSTEMD_LOG_LEVEL=" + level}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s\n%s", err, out, unit)
		}
		return string(out)
	}
	if said := verify("info"); strings.Contains(said, Name) {
		t.Errorf("systemd warns of the unit: %s", said)
	}
	parsed := verify("debug")
	// "$$" becomes "$" as the command starts, and the dump puts a backslash before each.
	for _, want := range []string{"Environment: CLAUDE_CONFIG_DIR=" + awkward + "\n", `"/50%h \$\$HOME/x"`, "Restart: on-failure"} {
		if !strings.Contains(parsed, want) {
			t.Errorf("systemd did not read %q:\n%s", want, parsed)
		}
	}
}

func TestProgramThatSystemdWouldNotRunIsRefused(t *testing.T) {
	for _, program := range []string{`/o'neill/amp`, `/a"b/amp`, `/a\b/amp`, "/a\nb/amp"} {
		if _, err := systemdUnit(Definition{Program: program}); err == nil {
			t.Errorf("%q was taken", program)
		}
	}
}

func TestPlistKeepsTextAsText(t *testing.T) {
	text := launchdPlist(Definition{Program: "/" + awkward, Args: []string{"service", awkward}, Env: map[string]string{"CODEX_HOME": awkward}})
	type dict struct {
		Keys    []string   `xml:"key"`
		Strings []string   `xml:"string"`
		False   []struct{} `xml:"false"`
	}
	var plist struct {
		Keys  []string `xml:"dict>key"`
		Args  []string `xml:"dict>array>string"`
		Dicts []dict   `xml:"dict>dict"`
	}
	if err := xml.Unmarshal([]byte(text), &plist); err != nil || len(plist.Dicts) != 2 || strings.Contains(text, "{") {
		t.Fatalf("got %v and:\n%s", err, text)
	}
	env, keepAlive := plist.Dicts[0], plist.Dicts[1]
	for _, pair := range [][2][]string{
		{plist.Keys, {"Label", "ProgramArguments", "EnvironmentVariables", "RunAtLoad", "KeepAlive", "ProcessType"}},
		{plist.Args, {"/" + awkward, "service", awkward}},
		{append(env.Keys, env.Strings...), {"CODEX_HOME", awkward}},
		{keepAlive.Keys, {"SuccessfulExit"}},
	} {
		if !slices.Equal(pair[0], pair[1]) {
			t.Errorf("got %q, want %q", pair[0], pair[1])
		}
	}
	if len(keepAlive.False) != 1 {
		t.Error("launchd would start amp again after amp stop")
	}
}
