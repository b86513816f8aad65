package geminicli

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

// A root has a store for each project, tmp/<name>, with its sessions in chats.
// The name is in projects.json, or in older versions is the project's hash.
const (
	storesFolder = "tmp"
	chatsFolder  = "chats"
)

// chatFolders lists where a project's sessions are, or are due.
func chatFolders(roots []string, project string) []string {
	if project == "" {
		return nil
	}
	var folders []string
	for _, root := range roots {
		stores := filepath.Join(root, storesFolder)
		if name := storeName(root, project); name != "" {
			folders = append(folders, filepath.Join(stores, name, chatsFolder))
		}
		if _, err := os.Stat(filepath.Join(stores, hashOf(project))); err == nil {
			folders = append(folders, filepath.Join(stores, hashOf(project), chatsFolder))
		}
	}
	return folders
}

func storeName(root, project string) string {
	// On Windows the agent writes paths in lower case.
	is := func(folder string) bool {
		return folder == project || runtime.GOOS == "windows" && strings.EqualFold(folder, project)
	}
	for folder, name := range registry(root).ForEach {
		if is(folder.Str) && filepath.IsLocal(name.Str) {
			return name.Str
		}
	}
	stores, _ := os.ReadDir(filepath.Join(root, storesFolder))
	for _, store := range stores {
		if is(markedProject(filepath.Join(root, storesFolder, store.Name()))) {
			return store.Name()
		}
	}
	return ""
}

// projectOf is the folder whose sessions a store has, or empty if nothing says.
func projectOf(store string) string {
	if project := markedProject(store); project != "" {
		return project
	}
	for folder, name := range registry(filepath.Dir(filepath.Dir(store))).ForEach {
		if own := filepath.Base(store); name.Str == own || hashOf(folder.Str) == own {
			return strings.Clone(folder.Str)
		}
	}
	return ""
}

func markedProject(store string) string {
	marker, _ := readWhole(filepath.Join(store, ".project_root"))
	return strings.TrimSpace(string(marker))
}

// registry maps each project to the name of its store.
func registry(root string) gjson.Result {
	content, _ := readWhole(filepath.Join(root, "projects.json"))
	return gjson.GetBytes(content, "projects")
}

func hashOf(project string) string {
	sum := sha256.Sum256([]byte(project))
	return hex.EncodeToString(sum[:])
}

// readWhole reads a file that is no longer than a line may be.
func readWhole(path string) ([]byte, error) { return plainfile.Read(path, tail.MaxLine) }

func readPart(path string, from, size int64) ([]byte, error) {
	file, err := plainfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.NewSectionReader(file, from, size))
}
