// Package toolinput reads a tool call's arguments, which look alike in every
// agent's files, hooks and traffic.
package toolinput

import (
	"strings"

	"github.com/tidwall/gjson"
)

// tellingArguments is in the order of how much each tells of a call.
var tellingArguments = [...]string{
	"cmd", "file_path", "filePath", "notebook_path", "pattern", "url", "query", "skill", "description", "path", "message", "questions.0.question",
}

// Summary picks what a person would know a call by. A tool that takes plain
// text is known by its first line. The result shares no memory with input.
func Summary(input string) string {
	arguments := gjson.Parse(input)
	if !arguments.IsObject() {
		first, _, _ := strings.Cut(strings.TrimSpace(input), "\n")
		return strings.Clone(first)
	}
	summary := CommandLine(arguments.Get("command"))
	for i := 0; summary == "" && i < len(tellingArguments); i++ {
		summary = arguments.Get(tellingArguments[i]).Str
	}
	return strings.Clone(summary)
}

// CommandLine returns a command, given as text or as arguments, without the shell that runs it.
func CommandLine(command gjson.Result) string {
	var words []string
	for _, word := range command.Array() {
		words = append(words, word.Str)
	}
	if len(words) == 3 && (words[1] == "-lc" || words[1] == "-c" || words[1] == "-Command") {
		return words[2]
	}
	return strings.Join(words, " ")
}
