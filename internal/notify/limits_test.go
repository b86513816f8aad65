package notify

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestANoticesTextsAreCut(t *testing.T) {
	var o occasion
	o.instance.DisplayName = strings.Repeat("é", 81)
	n := o.notice("waiting", o.says("waits"), strings.Repeat("é", 401))
	equal(t, "characters of the name", utf8.RuneCountInString(strings.TrimSuffix(n.Title, " waits")), 80)
	equal(t, "characters of the message", utf8.RuneCountInString(n.Message), 400)
}
