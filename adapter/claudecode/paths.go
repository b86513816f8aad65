package claudecode

import (
	"os"
	"path/filepath"
	"strings"
	"unicode/utf16"

	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

const (
	transcriptSuffix = ".jsonl"
	// maxFolderName is where Claude Code cuts a project folder's name and adds a hash.
	maxFolderName = 200
	// maxSmallFile limits PID files and subagents' descriptions.
	maxSmallFile = 1 << 20
)

func sessionsFolder(root string) string { return filepath.Join(root, "sessions") }
func projectsFolder(root string) string { return filepath.Join(root, "projects") }

func isTranscript(path string) bool { return strings.HasSuffix(path, transcriptSuffix) }

func sessionOf(transcript string) string {
	return strings.TrimSuffix(filepath.Base(transcript), transcriptSuffix)
}

// resolve follows the symbolic links in path, if it exists.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// projectFolder is where the transcripts of sessions that start in cwd go.
func projectFolder(root, cwd string) string {
	var name []byte
	for _, unit := range utf16.Encode([]rune(resolve(cwd))) {
		if 'a' <= unit && unit <= 'z' || 'A' <= unit && unit <= 'Z' || '0' <= unit && unit <= '9' {
			name = append(name, byte(unit))
		} else {
			name = append(name, '-')
		}
	}
	if len(name) > maxFolderName {
		name = name[:maxFolderName]
		folders, _ := os.ReadDir(projectsFolder(root))
		for _, folder := range folders {
			if strings.HasPrefix(folder.Name(), string(name)+"-") {
				return filepath.Join(projectsFolder(root), folder.Name())
			}
		}
	}
	return filepath.Join(projectsFolder(root), string(name))
}

// locate finds a session's transcript, which is in another project's folder if
// the session began there. Failing that, it returns where to expect it.
func locate(root, cwd, session string) (path string, found bool) {
	expected := filepath.Join(projectFolder(root, cwd), session+transcriptSuffix)
	if plainfile.Exists(expected) {
		return expected, true
	}
	folders, _ := os.ReadDir(projectsFolder(root)) // there is none before the first prompt
	for _, folder := range folders {
		if path := filepath.Join(projectsFolder(root), folder.Name(), session+transcriptSuffix); plainfile.Exists(path) {
			return path, true
		}
	}
	return expected, false
}

func readSmall(path string) ([]byte, error) { return plainfile.Read(path, maxSmallFile) }
