package redact_test

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/internal/redact"
)

func TestKindsAreNamedOnceAndByShapeFirst(t *testing.T) {
	filler := strings.Repeat("a1B2", 9)
	for text, want := range map[string]string{
		"nothing here, max_tokens=5":                      "",
		"ghp_" + filler + " and gho_" + filler:            "github_token",
		`{"content":"GITHUB_TOKEN=ghp_` + filler + `\n"}`: "github_token",
		"Bearer sk-ant-oat01-" + filler:                   "anthropic_oauth_token",
		"sk-ant-api03-" + filler + " sk-" + filler:        "anthropic_api_key api_key",
		"Bearer " + filler:                                "bearer_token",
		"DB_PASSWORD=hunter22":                            "named_secret",
		"postgres://app:hunter22@db/app":                  "url_password",
		"mysql -phunter22":                                "password",
		"AKIA" + strings.Repeat("Q7", 8):                  "aws_access_key",
		"-----BEGIN RSA PRIVATE" + " KEY-----\n" + filler: "private_key",
	} {
		if got := strings.Join(redact.Kinds(text), " "); got != want {
			t.Errorf("Kinds(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestKindsFindsNoKeyInEncodedBytes(t *testing.T) {
	noise := make([]byte, 3000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	half := base64.URLEncoding.EncodeToString(noise)
	text := `"` + half + "-sk-" + half + `"`
	if redact.Text(text) == text {
		t.Fatal("the text has nothing that looks like a key")
	}
	if kinds := redact.Kinds(text); kinds != nil {
		t.Errorf("got %q", kinds)
	}
}
