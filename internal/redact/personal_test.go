package redact

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestPersonalNamesWhatItRemoves(t *testing.T) {
	for text, want := range map[string]string{
		"mail ada.l+x@mail.example.org.":    "mail [EMAIL_REDACTED].",
		"<a@b.co>, c@d.io":                  "<[EMAIL_REDACTED]>, [EMAIL_REDACTED]",
		"bearer abc.def-123 sent":           "Bearer [TOKEN_REDACTED] sent",
		"use sk_live_" + "abcdefgh now":     "use [API_KEY_REDACTED] now",
		"KEY_" + random:                     "[API_KEY_REDACTED]",
		"token_a1b2c3d4":                    "[API_KEY_REDACTED]",
		"sk-" + random:                      "[API_KEY_REDACTED]",
		"with sk-ant-api03-" + random + "!": "with [API_KEY_REDACTED]!",
		"4111 1111 1111 1111":               "[CARD_REDACTED]",
		"card 4111111111111111.":            "card [CARD_REDACTED].",
		"1234-5678-9012-3456":               "[CARD_REDACTED]",
		"ssn 078-05-1120":                   "ssn [SSN_REDACTED]",
		"cat /home/ada/.env | wc":           "cat [PATH_REDACTED] | wc",
		`{"f":"/Users/ada/x"} [/root/y]`:    `{"f":"[PATH_REDACTED]"} [[PATH_REDACTED]]`,
		"file:///home/ada/x":                "file://[PATH_REDACTED]",
	} {
		if got := Personal(text); got != want {
			t.Errorf("Personal(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestPersonalLeavesHarmlessTextAlone(t *testing.T) {
	for _, text := range []string{
		"api_documentation", "token_expiration_time", "key_base64url", "task_description", "disk_usage_2024", "sk-learn",
		"send a Bearer token", "the bearer of news", "git@github.com:a/b.git", "icon@2x.png", "react@18.2.0", "@types/node",
		"ssh://deploy@example.com/app", "1735689600000000", "0.4111111111111111", "2024 2025 2026 2027", "2026-12-29",
		"550e8400-1234-4123-8123-446655440000", "https://example.com/home/news", "src/home/index.ts", "/var/root/x",
	} {
		if got := Personal(text); got != text {
			t.Errorf("Personal(%q) = %q", text, got)
		}
	}
}

func TestPersonalJSONSparesKeysAndWhatIsExempt(t *testing.T) {
	const (
		text = `{"a@b.co":"a\u0040b.co","in":[{"name":"a@b.co","to":"x\n/home/a"}],"name":["a@b.co"],"n":4111111111111111}`
		want = `{"a@b.co":"[EMAIL_REDACTED]","in":[{"name":"a@b.co","to":"x\n[PATH_REDACTED]"}],"name":["[EMAIL_REDACTED]"],"n":4111111111111111}`
	)
	if got := PersonalJSON(text, []string{"name"}); got != want {
		t.Errorf("got %s", got)
	}
}

func TestPersonalJSONScrubsEachStringAsPersonalDoes(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a@b.co", "@", "/home/", "Bearer ", "sk_", "sk-", random, "4111", "078-05-1120", "-", " ", `"`, `\`, ":", "\n", "é", "}"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "")
		encoded, _ := json.Marshal([]string{text, text})
		var got []string
		if err := json.Unmarshal([]byte(PersonalJSON(string(encoded), nil)), &got); err != nil || got[0] != Personal(text) || got[1] != got[0] {
			t.Fatalf("%s became %q: %v", encoded, got, err)
		}
	})
}
