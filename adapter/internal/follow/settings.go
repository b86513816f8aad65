package follow

import (
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

// Setting returns a value from the first of some JSON files that has it. They
// may have comments, and are read as far as [Peek] reads.
func Setting(key string, files ...string) gjson.Result {
	for _, file := range files {
		if value := gjson.GetBytes(pretty.Spec(plainfile.Peek(file)), key); value.Exists() {
			return value
		}
	}
	return gjson.Result{}
}

// Resolve makes a folder from a setting absolute: "~" is home, and a relative one
// is under project. It returns "" for no folder, or a relative one with no project.
func Resolve(folder, home, project string) string {
	switch {
	case folder == "~", strings.HasPrefix(filepath.ToSlash(folder), "~/"):
		return filepath.Join(home, folder[1:])
	case filepath.IsAbs(folder):
		return folder
	case folder == "" || project == "":
		return ""
	}
	return filepath.Join(project, folder)
}
