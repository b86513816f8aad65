package toolinput

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Access is what a call does to files, as far as its arguments show.
type Access int

// The kinds of access. Other includes a command, which may do anything.
const (
	Other Access = iota
	Reads
	Writes
	Searches
)

var (
	pathArguments = []string{"file_path", "filePath", "notebook_path", "absolute_path", "target_file", "path"}
	// changeArguments carry a file's new text, or the text that it replaces.
	changeArguments = []string{
		"content", "contents", "file_text", "new_string", "newString", "new_str", "newText", "new_source", "insert_text",
		"old_string", "oldString", "old_str", "oldText", "edit", "edits", "edit_mode", "code_edit",
	}
	searchArguments = []string{"pattern", "query", "glob_pattern"}
	patchArguments  = []string{"input", "patch", "patchText", "cmd"}
)

// AccessOf tells what a call does. If it reads or writes, there is at least one file.
func AccessOf(input string) (access Access, files []string) {
	arguments := gjson.Parse(input)
	if !arguments.IsObject() {
		return patchOf(input)
	}
	members := arguments.Map()
	has := func(name string) bool { return members[name].Exists() }
	if i := slices.IndexFunc(pathArguments, func(name string) bool { return members[name].Str != "" }); i >= 0 {
		files = []string{members[pathArguments[i]].Str}
	}
	switch {
	case files != nil && slices.ContainsFunc(changeArguments, has):
		return Writes, files
	case slices.ContainsFunc(searchArguments, has):
		return Searches, nil
	case files != nil && !has("url") && !has("cmd") && (!has("command") || members["command"].Str == "view"):
		return Reads, files
	}
	text := CommandLine(members["command"])
	for _, name := range patchArguments {
		text += members[name].Str
	}
	return patchOf(text)
}

// patchOf lists the files of a patch in the format of apply_patch.
func patchOf(text string) (access Access, files []string) {
	_, patch, _ := strings.Cut(text, "*** Begin Patch")
	newline := "\n"
	if strings.HasPrefix(patch, `\n`) {
		newline = `\n` // It is a string within a script.
	}
	for line := range strings.SplitSeq(patch, newline) {
		for _, header := range []string{"*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "} {
			if file, ok := strings.CutPrefix(line, header); ok && strings.TrimSpace(file) != "" {
				access, files = Writes, append(files, strings.TrimSpace(file))
			}
		}
	}
	return access, files
}
