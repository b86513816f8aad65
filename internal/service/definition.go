package service

import (
	"fmt"
	"html"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// The library's own definitions restart amp after `amp stop`, and its unit is
// neither quoted nor wanted by a target that a user's systemd has. It reads the
// texts below as templates, so they escape "{" too.

const unitFormat = `[Unit]
Description=%s
StartLimitIntervalSec=0

[Service]
ExecStart=%s
%sRestart=on-failure
RestartSec=5

[Install]
WantedBy=default.target
`

func systemdUnit(d Definition) (string, error) {
	if strings.ContainsAny(d.Program, `"'\`) || strings.ContainsFunc(d.Program, unicode.IsControl) {
		return "", fmt.Errorf("systemd runs no program with a quote, a backslash or a control character in its path; move %q", d.Program)
	}
	quote := func(word string) string {
		return strings.NewReplacer("%", "%%", "{", `\x7b`).Replace(strconv.Quote(word))
	}
	command := quote(d.Program)
	for _, arg := range d.Args {
		command += " " + strings.ReplaceAll(quote(arg), "$", "$$")
	}
	var env strings.Builder
	for _, name := range slices.Sorted(maps.Keys(d.Env)) {
		fmt.Fprintf(&env, "Environment=%s\n", quote(name+"="+d.Env[name]))
	}
	return fmt.Sprintf(unitFormat, description, command, &env), nil
}

const plistFormat = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key>
	<string>%s</string>
	<key>ProgramArguments</key>
	<array>
%s	</array>
	<key>EnvironmentVariables</key>
	<dict>
%s	</dict>
	<key>RunAtLoad</key>
	<true/>
	<key>KeepAlive</key>
	<dict>
		<key>SuccessfulExit</key>
		<false/>
	</dict>
	<key>ProcessType</key>
	<string>Interactive</string>
</dict>
</plist>
`

// launchdPlist asks for an interactive process, since launchd throttles any
// other and proxied agents wait for this one.
func launchdPlist(d Definition) string {
	escape := func(text string) string { return strings.ReplaceAll(html.EscapeString(text), "{", "&#123;") }
	var args, env strings.Builder
	for _, arg := range append([]string{d.Program}, d.Args...) {
		fmt.Fprintf(&args, "\t\t<string>%s</string>\n", escape(arg))
	}
	for _, name := range slices.Sorted(maps.Keys(d.Env)) {
		fmt.Fprintf(&env, "\t\t<key>%s</key>\n\t\t<string>%s</string>\n", escape(name), escape(d.Env[name]))
	}
	return fmt.Sprintf(plistFormat, Name, &args, &env)
}
