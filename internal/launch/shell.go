package launch

import (
	"fmt"
	"regexp"
	"strings"
)

// A Shell is a syntax for setting variables.
type Shell string

// The shells. Sh stands for bash and zsh too.
const (
	Sh         Shell = "sh"
	Fish       Shell = "fish"
	PowerShell Shell = "powershell"
)

// Quote makes text one word that the shell does not expand.
func (s Shell) Quote(text string) string {
	switch s {
	case Fish:
		text = strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text)
	case PowerShell:
		// It takes typographic quotes for plain ones.
		text = regexp.MustCompile("['‘’‚‛]").ReplaceAllString(text, "$0$0")
	default:
		text = strings.ReplaceAll(text, `'`, `'\''`)
	}
	return "'" + text + "'"
}

// Join makes a command line, with quotes where they are needed.
func (s Shell) Join(command []string) string {
	plain := regexp.MustCompile(`^[\w/-]+$`)
	words := make([]string, len(command))
	for i, word := range command {
		if words[i] = word; !plain.MatchString(word) {
			words[i] = s.Quote(word)
		}
	}
	return strings.Join(words, " ")
}

// Set is the statement that exports a variable.
func (s Shell) Set(name, value string) string {
	format := map[Shell]string{Sh: "export %s=%s;", Fish: "set -gx %s %s;", PowerShell: "$env:%s = %s;"}[s]
	return fmt.Sprintf(format, name, s.Quote(value))
}

// Unset is the statement that removes a variable.
func (s Shell) Unset(name string) string {
	return fmt.Sprintf(map[Shell]string{Sh: "unset %s;", Fish: "set -e %s;", PowerShell: "$env:%s = $null;"}[s], name)
}
