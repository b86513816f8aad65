// Package fuzztest has what the fuzz targets share. Its own tests are the
// targets that cross packages.
package fuzztest

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// oddValues are valid JSON that a parser is unlikely to expect.
var oddValues = []string{
	`null`, `true`, `""`, `[]`, `{}`, `[null]`, `[{}]`, `[[]]`, `0`, `-1`, `0.5`, `1e12`, `1e18`, `1e999`, `-1e999`,
	`9223372036854775807`, `-9223372036854775808`, `253402300800000`, `"NaN"`, `"-1"`, `"\u0000"`, `"\ud800"`, "\"\xff\"", `"../x"`,
	`"0000-01-01T00:00:00+23:59"`, `"9999-12-31T23:59:59-23:59"`, `"2026-01-01T00:00:00+24:00"`, `"1969-12-31T23:59:59Z"`, `"2200-01-01T00:00:00Z"`,
}

// Spoil replaces values in JSON or in lines of it, one for each three bytes of
// edits. Changing bytes at random seldom leaves JSON valid, and so seldom gets
// past a parser's first check.
func Spoil(text, edits []byte) []byte {
	const maxEdits, editSize = 6, 3
	spoiled := string(text)
	for edit := range slices.Chunk(edits[:min(len(edits)/editSize, maxEdits)*editSize], editSize) {
		values := valuesIn(spoiled)
		if len(values) == 0 {
			break
		}
		old := values[(int(edit[0])<<8|int(edit[1]))%len(values)]
		spoiled = spoiled[:old.from] + oddValues[int(edit[2])%len(oddValues)] + spoiled[old.to:]
	}
	return []byte(spoiled)
}

type place struct{ from, to int }

func valuesIn(text string) (places []place) {
	var walk func(value gjson.Result, offset int)
	walk = func(value gjson.Result, offset int) {
		if value.Type != gjson.JSON {
			return
		}
		for _, member := range value.ForEach {
			places = append(places, place{offset + member.Index, offset + member.Index + len(member.Raw)})
			walk(member, offset)
		}
	}
	offset := 0
	for line := range strings.Lines(text) {
		if gjson.Valid(line) {
			walk(gjson.Parse(line), offset)
		}
		offset += len(line)
	}
	return places
}

// CheckTokens fails the test unless each call's counts can be added up, and no
// part is larger than its whole.
func CheckTokens(t *testing.T, records []event.Record) {
	t.Helper()
	for _, r := range records {
		if r.Call == nil || r.Call.Tokens == nil {
			continue
		}
		u := r.Call.Tokens
		if min(u.Input, u.CacheRead, u.CacheWrite1h, u.CacheWrite-u.CacheWrite1h, u.Reasoning, u.Output-u.Reasoning, u.Total(), r.Call.WebSearches) < 0 {
			t.Fatalf("impossible counts: %+v and %d searches", *u, r.Call.WebSearches)
		}
	}
}

// JSON fails the test unless value can be encoded.
func JSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatalf("a %T cannot be encoded: %v", value, err)
	}
	return string(text)
}
