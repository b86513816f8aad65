package trust

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/toolinput"
)

const (
	// maxScanned is how many characters of a command are searched, and maxURLs how many are taken from a call.
	maxScanned = 16 << 10
	maxURLs    = 32
)

var (
	urlPattern = regexp.MustCompile(`(?i)\b(?:https?|wss?|s?ftp|ssh|git)://(?:\[[0-9a-f:.]+\])?[^\s"'<>|;(){}\[\]\\` + "`]*")
	// commandPattern matches one command of a list or pipeline, with its quoted words.
	commandPattern = regexp.MustCompile(`(?:"(?:[^"\\]|\\.)*"|'[^']*'|\\\n|[^\n;&|()` + "`])+")

	// wrappers run the command that follows them.
	wrappers = []string{"sudo", "env", "time", "timeout", "exec", "nohup", "command", "xargs", "if", "then", "else", "do", "while", "until", "!"}
	// fetchers connect to a URL that they are given: always, or with one of the listed subcommands.
	fetchers = map[string][]string{
		"curl": nil, "wget": nil, "http": nil, "https": nil, "xh": nil, "aria2c": nil,
		"invoke-webrequest": nil, "invoke-restmethod": nil, "iwr": nil, "irm": nil,
		"git": {"clone", "fetch", "pull", "push", "ls-remote", "submodule"},
		"pip": {"install", "download"}, "pip3": {"install", "download"}, "uv": {"install", "add"},
		"npm": {"install", "i", "publish"}, "pnpm": {"install", "add"}, "yarn": {"add"}, "cargo": {"install"},
	}
)

// A mention is an address in a call or an artifact.
type mention struct {
	text    string
	contact Contact
}

func (a *analysis) readURLs(f fact) {
	if f.Actor.Type == "tool" { // A result only repeats what others wrote.
		return
	}
	found := mentions(f)
	for _, m := range found[:min(len(found), maxURLs)] {
		to := parseAddress(m.text)
		if to.host == "" || to.onDisk {
			continue
		}
		one := Row{Endpoint: to.text, Type: unknown, Visibility: unknown, Contact: m.contact, UserVisible: true}
		if f.Derived || f.stated != SelfReported {
			one.Endpoint = to.host
		}
		if to.onThisMachine() {
			one.Contact = Loopback
		} else if a.denied[f.get("details").Get("call_id").Str] {
			one.Contact = Blocked
		}
		a.addRow(f, to, one)
	}
}

func deniedCalls(log canonical.Log) map[string]bool {
	denied := map[string]bool{}
	for _, e := range log.Events {
		if e.Kind != "tool_call" || e.Actor.Type != "tool" {
			continue
		}
		details := e.Payload["details"]
		if gjson.GetBytes(details, "outcome").Str == string(event.Denied) {
			denied[gjson.GetBytes(details, "call_id").Str] = true
		}
	}
	delete(denied, "")
	return denied
}

func mentions(f fact) []mention {
	var found []mention
	details, isCall := f.get("details"), f.Kind == "tool_call"
	contact := either(isCall, Requested, Named)
	for _, field := range []string{"endpoint", "url", "host", "uri"} {
		for _, text := range []string{f.get(field).Str, details.Get(field).Str} {
			// A bare name with a dot is a host only where nothing else could be meant.
			if isURL(text) || (field == "endpoint" || field == "host") && strings.Contains(text, ".") && !strings.Contains(text, "://") && text[0] != '.' {
				found = append(found, mention{text, contact})
			}
		}
	}
	target := cut(cmp.Or(f.get("target").Str, details.Get("target").Str, details.Get("raw").Str), maxScanned)
	switch arguments := gjson.Parse(target); {
	case isURL(target):
		return append(found, mention{target, contact})
	case !isCall, f.text("category") == "file":
		return found
	case arguments.IsObject():
		return append(found, inArguments(f, arguments)...)
	case f.text("category") == "search":
		return found
	default:
		return slices.Concat(found, inCommand(cmp.Or(target, f.text("action"))), inCommand(details.Get("command").Str))
	}
}

// inArguments finds the URLs of a fetch or a shell call. Those in a pattern or in a file's new text go nowhere.
func inArguments(f fact, arguments gjson.Result) []mention {
	if url := cmp.Or(arguments.Get("url").Str, arguments.Get("uri").Str); isURL(url) {
		return []mention{{url, Requested}}
	}
	if strings.Contains(strings.ToLower(f.text("action")), "fetch") {
		return inText(arguments.Raw, Requested)
	}
	if !strings.Contains(arguments.Raw, `"command"`) && !strings.Contains(arguments.Raw, `"cmd"`) {
		return nil
	}
	// The summary has what is left of a command whose arguments were cut short.
	return inCommand(cmp.Or(toolinput.CommandLine(arguments.Get("command")), arguments.Get("cmd").Str, f.get("details").Get("summary").Str))
}

// inCommand finds a shell line's URLs. It is no shell: what it cannot place is only named.
func inCommand(line string) []mention {
	if !strings.Contains(line, "://") {
		return nil
	}
	var found []mention
	line, document, _ := strings.Cut(cut(line, maxScanned), "<<")
	for _, command := range commandPattern.FindAllString(line, -1) {
		found = append(found, inText(command, either(fetches(strings.Fields(command)), Requested, Named))...)
	}
	return append(found, inText(document, Named)...)
}

func fetches(words []string) bool {
	for i, word := range words {
		if slices.Contains(wrappers, word) || strings.Contains(word, "=") || word[0] == '-' || word[0] >= '0' && word[0] <= '9' {
			continue
		}
		subcommands, known := fetchers[strings.TrimSuffix(strings.ToLower(path.Base(word)), ".exe")]
		return known && (subcommands == nil || holdsAny(words[i+1:min(i+4, len(words))], subcommands...))
	}
	return false
}

func inText(text string, contact Contact) []mention {
	var found []mention
	for _, url := range urlPattern.FindAllString(text, maxURLs) {
		found = append(found, mention{strings.TrimRight(url, ".,:!"), contact})
	}
	return found
}

func isURL(text string) bool {
	if !strings.Contains(text, "://") || strings.ContainsAny(text, " \n") {
		return false
	}
	at := urlPattern.FindStringIndex(text)
	return at != nil && at[0] == 0
}
