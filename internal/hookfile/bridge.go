package hookfile

import (
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

// shellWord matches one word as [quote] writes it.
const shellWord = `(?:[^\s'";&|<>\\]|\\'|'[^']*'|"[^"]*")+`

var (
	plainWord     = regexp.MustCompile(`^[\w/.:+-]+$`)
	bridgeCommand = regexp.MustCompile(`^(` + shellWord + `) hook ([\w-]+)(?: --[a-z-]+ ` + shellWord + `)*$`)
)

// A Bridge is the command that hands an agent's hooks to amp.
type Bridge struct {
	// Program is the path of amp.
	Program string
	Agent   string
	// Flags alternates names and values.
	Flags []string
}

// Command is the bridge as a line for a shell.
func (b Bridge) Command() string {
	words := []string{quote(b.Program), "hook", b.Agent}
	for _, word := range b.Flags {
		words = append(words, quote(word))
	}
	return strings.Join(words, " ")
}

// recognises reports whether a command is this bridge, from any copy of amp and
// with any flags. A line that does more than call it is the user's own.
func (b Bridge) recognises(command string) bool {
	match := bridgeCommand.FindStringSubmatch(command)
	if match == nil || match[2] != b.Agent {
		return false
	}
	name := path.Base(strings.Trim(match[1], `'"`))
	return match[1] == quote(b.Program) || strings.TrimSuffix(name, ".exe") == "amp"
}

func quote(word string) string {
	word = filepath.ToSlash(word)
	switch {
	case plainWord.MatchString(word):
		return word
	case runtime.GOOS == "windows": // the form that cmd.exe and Git Bash share
		return `"` + word + `"`
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
