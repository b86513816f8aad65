package toolinput

import "testing"

func TestSummary(t *testing.T) {
	for input, want := range map[string]string{
		`{"description":"Build","command":"make \"all\""}`: `make "all"`,
		`{"command":["bash","-lc","make test"]}`:           "make test",
		`{"command":["git","status"]}`:                     "git status",
		`{"path":"src","pattern":"TODO"}`:                  "TODO",
		`{"questions":[{"question":"Which?"}]}`:            "Which?",
		`{"count":3}`:                                      "",
		"\nfirst line\nsecond":                             "first line",
	} {
		if got := Summary(input); got != want {
			t.Errorf("Summary(%s) = %q, want %q", input, got, want)
		}
	}
}
