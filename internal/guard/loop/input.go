package loop

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/internal/toolinput"
)

// maxInput is the longest input, in bytes, that is read. A longer one equals
// only its exact copy.
const maxInput = 32 << 10

// asideArguments do not change what a command does.
const asideArguments = `description|justification|explanation|timeout|timeout_ms|yield_time_ms|max_output_tokens|prefix_rule`

// placeArguments end the names of arguments that say where a call is aimed.
var placeArguments = []string{"path", "file", "filename", "url", "uri", "dir", "directory", "cwd"}

var (
	asideArgument = regexp.MustCompile(`^(?:` + asideArguments + `)$`)
	fileName      = regexp.MustCompile(`[/\\]|\w\.[A-Za-z]\w*\b`)
	// placeFlag aims a command at one part of a project.
	placeFlag = regexp.MustCompile(` (?:-[pCwn]|--(?:package|filter|workspace|project|namespace))[ =]\S+`)

	// A script is code that calls the real tools, as in tools.exec_command({cmd: "ls"}).
	scriptedTool  = regexp.MustCompile(`tools\.(\w+)\(`)
	scriptedAside = regexp.MustCompile(`,\s*"?(?:` + asideArguments + `)"?\s*:\s*(?:\d+|"(?:\\.|[^\\"])*")`)
	scriptedField = regexp.MustCompile(`\b(cmd|command|workdir)"?\s*:\s*["'\x60]`)
)

// An input is a call's arguments. The zero input is one that is not known.
type input struct {
	hash uint64
	// subject is the tool or program with the files that it is aimed at. It is
	// zero for a call that does several things, since one of them may be an edit.
	subject   uint64
	words     words
	purpose   purpose
	isCommand bool
	// assumed stands in for arguments that a source left out: there may be none,
	// or they may be hidden.
	assumed bool
}

// isNear reports whether two inputs have one subject, and the shorter has at
// least half of its words in the other.
func (a input) isNear(b input) bool {
	if a.words.n > b.words.n {
		a, b = b, a
	}
	return a.subject != 0 && a.subject == b.subject && 2*len(a.words.without(b.words)) <= int(a.words.n)
}

func readInput(tool, text string) input {
	if len(text) > maxInput {
		return input{hash: hashOf(tool, text)}
	}
	if arguments := gjson.Parse(text); arguments.IsObject() {
		return readArguments(tool, arguments)
	}
	if calls := scriptedTool.FindAllStringSubmatch(text, -1); calls != nil {
		return readScript(text, calls)
	}
	return readText(tool, text)
}

func readText(tool, text string) input {
	in := input{hash: hashOf(tool, text), subject: hashOf(tool, filesIn(text)), purpose: purposeOfTool(tool)}
	in.words.add(text)
	return in
}

func readArguments(tool string, object gjson.Result) input {
	arguments := object.Map()
	command := cmp.Or(toolinput.CommandLine(arguments["command"]), toolinput.CommandLine(arguments["cmd"]))
	// An editor's "command" is a verb, such as "view", and its file is apart.
	isCommand := command != "" && !arguments["path"].Exists()
	hasTask := arguments["prompt"].Exists()

	var in input
	var settings, places []string
	for name, value := range arguments {
		if isCommand && (name == "command" || name == "cmd") || (isCommand || hasTask) && asideArgument.MatchString(name) {
			continue
		}
		settings = append(settings, name+"="+value.String())
		if has(strings.HasSuffix, strings.TrimSuffix(strings.ToLower(name), "s"), placeArguments...) {
			places = append(places, value.String())
		}
	}
	slices.Sort(settings)
	slices.Sort(places)
	if isCommand {
		// Sources differ in what they call the shell tool, so its name is left out.
		in = readCommand(command, hashable(places))
		in.hash = hashOf(strings.TrimSpace(command), hashable(settings))
		return in
	}
	for _, setting := range settings {
		_, value, _ := strings.Cut(setting, "=")
		in.words.add(value)
	}
	in.hash, in.subject, in.purpose = hashOf(tool, hashable(settings)), hashOf(tool, hashable(places)), purposeOfTool(tool)
	return in
}

func hashable(list []string) string { return strings.Join(list, "\x00") }

func readScript(text string, calls [][]string) input {
	var commands, folders []string
	for _, at := range scriptedField.FindAllStringSubmatchIndex(text, -1) {
		quote := text[at[1]-1 : at[1]]
		value, _, _ := strings.Cut(text[at[1]:], quote)
		if quote == `"` {
			value = gjson.Parse(text[at[1]-1:]).Str
		}
		if text[at[2]:at[3]] == "workdir" {
			folders = append(folders, value)
		} else {
			commands = append(commands, value)
		}
	}
	var in input
	if len(commands) > 0 {
		in = readCommand(strings.Join(commands, "\n"), hashable(folders))
	} else {
		in = readText(calls[0][1], strings.ReplaceAll(text, `\n`, "\n"))
	}
	if len(calls) > max(1, len(commands)) {
		in.subject = 0
		if in.purpose != waiting {
			in.purpose = acting
		}
	}
	if strings.Contains(text, "setTimeout(") || slices.ContainsFunc(calls, func(call []string) bool { return purposeOfTool(call[1]) == waiting }) {
		in.purpose = waiting
	}
	in.hash = hashOf(strings.Fields(scriptedAside.ReplaceAllString(text, ""))...)
	return in
}

// readCommand fills in all but the hash.
func readCommand(command, place string) input {
	statements := statementsOf(command)
	in := input{isCommand: true, purpose: purposeOfCommand(statements)}
	in.words.add(command)
	if len(statements) == 1 {
		program, _, _ := strings.Cut(statements[0], " ")
		in.subject = hashOf(program, place, filesIn(command), hashable(changeFolder.FindAllString(command, -1)), hashable(placeFlag.FindAllString(command, -1)))
		// All that a program such as cat is given is files, whatever they are called.
		if lookCommand.MatchString(statements[0]) {
			in.subject = 0
		}
	}
	return in
}

func filesIn(text string) string {
	return hashable(slices.DeleteFunc(strings.Fields(text), func(word string) bool { return !fileName.MatchString(word) }))
}
