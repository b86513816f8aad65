package evidence

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
)

// maxHosts is how many hosts one call may add.
const maxHosts = 16

var (
	// address captures the host of a URL.
	address = regexp.MustCompile(`(?i)\b(?:https?|wss?)://(?:[^\s/"'\\?#]*@)?(\[[0-9a-f:.]+\]|[\pL\pN](?:[\pL\pN._-]*[\pL\pN])?)`)
	// nameWord is a word of read_file, readFile or ReadFile.
	nameWord = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
)

var edgeOfVerb = map[string]string{
	"read": reads, "open": reads, "view": reads, "cat": reads, "inspect": reads, "load": reads, "get": reads, "check": reads, "list": reads, "search": reads,
	"write": writes, "edit": writes, "create": writes, "update": writes, "patch": writes, "delete": writes, "remove": writes, "save": writes, "replace": writes, "add": writes,
	"sync": syncs, "upload": syncs,
}

// verbOf returns the edge of the first verb in a tool's name, or "".
func verbOf(action string) string {
	for _, word := range nameWord.FindAllString(action, 8) {
		if edge := edgeOfVerb[strings.ToLower(word)]; edge != "" {
			return edge
		}
	}
	return ""
}

func isResult(e canonical.Event) bool { return e.Kind == "tool_call" && e.Actor.Type == "tool" }

// callLinks places a tool call by its arguments and name. One that names no
// file, host or memory has no place.
func callLinks(e canonical.Event) []link {
	action, target, category := e.Payload.Text("action"), e.Payload.Text("target"), e.Payload.Text("category")
	verb, path := verbOf(action), pathIn(e, target)
	switch {
	case category == "file":
		return fileLinks(e, cmp.Or(path, target), reads)
	case category == "search":
		return nil // Its path is a folder, and a URL in it a pattern.
	case strings.Contains(strings.ToLower(action), "memory") && verb != "":
		return []link{{edge: verb, edgeLabel: action, node: memoryNode, key: joined(":", "unknown", path), label: joined(": ", action, path)}}
	case path != "" && verb != "":
		return []link{fileLink(path, verb, action)}
	}
	var links []link
	for _, host := range hostsIn(action, target, detail(e, "url").Str, detail(e, "summary").Str, detail(e, "raw").Str) {
		links = append(links, link{edge: sends, node: endpointNode, key: host, told: Metadata{Named: 1}})
	}
	return links
}

// pathIn returns the file that a call is about, or "".
func pathIn(e canonical.Event, target string) string {
	switch {
	case e.Scope.File != "":
		return e.Scope.File
	case strings.HasPrefix(target, "{"):
		named := gjson.GetMany(target, "file_path", "filePath", "notebook_path", "path")
		return cmp.Or(named[0].Str, named[1].Str, named[2].Str, named[3].Str)
	case strings.ContainsAny(target, `./\`) && !strings.ContainsAny(target, " \t\n") && !strings.Contains(target, "://"):
		return target
	}
	return ""
}

func hostsIn(texts ...string) []string {
	var hosts []string
	for _, text := range texts {
		if !strings.Contains(text, "://") {
			continue
		}
		for _, match := range address.FindAllStringSubmatch(text, -1) {
			if host := strings.ToLower(strings.Trim(match[1], "[]")); len(hosts) < maxHosts && !slices.Contains(hosts, host) {
				hosts = append(hosts, host)
			}
		}
	}
	return hosts
}
