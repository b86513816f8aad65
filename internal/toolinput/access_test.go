package toolinput

import (
	"strings"
	"testing"
)

func TestAccessOf(t *testing.T) {
	for input, want := range map[string]string{
		`{"file_path":"a.go","limit":5}`:                                                          "reads a.go",
		`{"command":"view","path":"a.go"}`:                                                        "reads a.go",
		`{"filePath":"a.go","oldString":"x","newString":""}`:                                      "writes a.go",
		`{"path":"a","content":"*** Begin Patch\n*** Add File: b"}`:                               "writes a",
		`{"file_path":"a.go","content":"cut sho`:                                                  "writes a.go",
		`{"path":"src","pattern":"TODO"}`:                                                         "searches ",
		`{"command":"cat a.go","path":"src"}`:                                                     "other ",
		`{"content":"a note"}`:                                                                    "other ",
		"*** Begin Patch\r\n*** Add File: C:\\new\r\n+*** Add File: no\r\n*** Delete File: b\r\n": `writes C:\new b`,
		`{"command":["apply_patch","*** Begin Patch\n*** Update File: a\n"]}`:                     "writes a",
		`await tools.apply_patch("*** Begin Patch\n*** Update File: a\n@@")`:                      "writes a",
	} {
		access, files := AccessOf(input)
		if got := []string{"other", "reads", "writes", "searches"}[access] + " " + strings.Join(files, " "); got != want {
			t.Errorf("AccessOf(%s) = %q, want %q", input, got, want)
		}
	}
}
