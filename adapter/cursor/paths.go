package cursor

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/adapter/internal/livedb"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

const (
	storeName        = "state.vscdb"
	transcriptsName  = "agent-transcripts"
	subagentsName    = "subagents"
	transcriptSuffix = ".jsonl"
)

// home is the agent's own folder.
func home(host adapter.Host) string {
	return cmp.Or(host.Getenv("CURSOR_DATA_DIR"), filepath.Join(host.Home, ".cursor"))
}

// roots has the config folder too, since Cursor does not document which variable
// moves transcripts.
func (o Options) roots(host adapter.Host) []string {
	return follow.Roots(home(host), append([]string{host.Getenv("CURSOR_CONFIG_DIR")}, o.Roots...)...)
}

// stores lists the IDE's databases that exist.
func (o Options) stores(host adapter.Host) []adapter.Transcript {
	folders := follow.Under([]string{
		cmp.Or(host.Getenv("XDG_CONFIG_HOME"), filepath.Join(host.Home, ".config")),
		filepath.Join(host.Home, "Library", "Application Support"),
		cmp.Or(host.Getenv("APPDATA"), filepath.Join(host.Home, "AppData", "Roaming")),
	}, "Cursor")
	var stores []adapter.Transcript
	for _, path := range follow.Under(follow.Roots("", append(folders, o.Roots...)...), "User", "globalStorage", storeName) {
		if store, err := livedb.Stat(path); err == nil {
			stores = append(stores, store)
		}
	}
	return stores
}

// transcriptFolders lists where a project's transcripts can be. Accounts differ on
// whether a run of hyphens is kept in the folder's name.
func transcriptFolders(roots []string, project string) []string {
	slug := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, project)
	squeezed := strings.Join(strings.FieldsFunc(slug, func(r rune) bool { return r == '-' }), "-")
	if squeezed == "" {
		return nil
	}
	var folders []string
	for _, name := range slices.Compact([]string{squeezed, strings.TrimLeft(slug, "-"), slug}) {
		folders = append(folders, follow.Under(roots, "projects", name, transcriptsName)...)
	}
	return folders
}

// findTranscript looks in the present layout, and then in the flat one of earlier CLIs.
func findTranscript(id string, folders ...string) (follow.Session, bool) {
	for _, folder := range folders {
		for _, path := range []string{filepath.Join(folder, id, id+transcriptSuffix), filepath.Join(folder, id+transcriptSuffix)} {
			file, err := os.Stat(path)
			if err != nil {
				continue
			}
			s := follow.Session{ID: id, Path: path, Created: file.ModTime(), Modified: file.ModTime()}
			if own, err := os.Stat(filepath.Join(folder, id)); err == nil && own.ModTime().Before(s.Created) {
				s.Created = own.ModTime()
			}
			return s, true
		}
	}
	return follow.Session{}, false
}

// A place is what a transcript's path says.
type place struct {
	// folder holds all transcripts of the project.
	folder            string
	session, subagent string
}

func placeOf(path string) place {
	name, folder := strings.TrimSuffix(filepath.Base(path), transcriptSuffix), filepath.Dir(path)
	switch above := filepath.Dir(folder); filepath.Base(folder) {
	case subagentsName:
		return place{filepath.Dir(above), filepath.Base(above), name}
	case name:
		return place{folder: above, session: name}
	}
	return place{folder: folder, session: name}
}

func isTranscript(path string) bool {
	return strings.HasSuffix(path, transcriptSuffix) && filepath.Base(placeOf(path).folder) == transcriptsName
}

// describe gives what the CLI keeps beside a transcript.
func (p place) describe() *event.SessionInfo {
	project := filepath.Dir(p.folder)
	info := &event.SessionInfo{Project: readSidecar(filepath.Join(project, ".workspace-trusted")).Get("workspacePath").Str}
	chats := filepath.Join(project, "..", "..", "chats")
	workspaces, _ := os.ReadDir(chats) // Only the CLI makes it.
	for _, workspace := range workspaces {
		if meta := readSidecar(filepath.Join(chats, workspace.Name(), p.session, "meta.json")); meta.Exists() {
			info.Project, info.Title = cmp.Or(meta.Get("cwd").Str, info.Project), meta.Get("title").Str
			break
		}
	}
	if info.Project == "" {
		info.Project = projectOf(filepath.Base(project))
	}
	return info
}

// projectOf turns a folder's name back into a path, if exactly one folder fits it.
func projectOf(slug string) string {
	root, words := "/", strings.FieldsFunc(slug, func(r rune) bool { return r == '-' })
	if len(words) > 1 && filepath.VolumeName(words[0]+":") != "" {
		root, words = words[0]+`:\`, words[1:]
	}
	if found := foldersSpelt(root, words); len(found) == 1 && len(words) > 0 {
		return found[0]
	}
	return ""
}

func foldersSpelt(parent string, words []string) (found []string) {
	if len(words) == 0 {
		return []string{parent}
	}
	for n := 1; n <= len(words); n++ {
		var names []string
		for _, separator := range []string{"-", "_", ".", " "} {
			names = append(names, strings.Join(words[:n], separator))
		}
		for _, name := range slices.Compact(names) {
			if info, err := os.Stat(filepath.Join(parent, name)); err == nil && info.IsDir() {
				found = append(found, foldersSpelt(filepath.Join(parent, name), words[n:])...)
			}
		}
	}
	return found
}

// readSidecar gives nothing for a file that is missing or cannot be read.
func readSidecar(path string) gjson.Result { return gjson.ParseBytes(plainfile.Peek(path)) }
