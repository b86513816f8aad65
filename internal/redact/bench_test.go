package redact

import (
	"regexp"
	"strings"
	"testing"
)

const cleanSample = `{"type":"assistant","text":"I'll read the handler first, then run the tests.","usage":{"input_tokens":12,"output_tokens":80}}
func (s *Server) handle(w http.ResponseWriter, r *http.Request) {
	if err := json.NewDecoder(r.Body).Decode(&order); err != nil {
		return fmt.Errorf("read order %d: %w", id, err)
	}
}
ok  	example.com/shop/cart	0.412s, see https://example.com/docs/cart for how totals are rounded
`

func megabyteOf(sample string) string { return strings.Repeat(sample, 1<<20/len(sample)) }

func measure(b *testing.B, name, text string, redact func(string) string) {
	b.Helper()
	b.Run(name, func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		b.ReportAllocs()
		for b.Loop() {
			redact(text)
		}
	})
}

// BenchmarkText has as its baseline one regular expression for a few of the rules.
func BenchmarkText(b *testing.B) {
	clean := megabyteOf(cleanSample)
	pattern := regexp.MustCompile(`\b(sk-|ghp_|AKIA|eyJ)[\w-]{16,}|(?i:password|secret|token|api_key)\s*[=:]\s*\S+`)
	measure(b, "baseline", clean, func(s string) string { return pattern.ReplaceAllString(s, marker) })
	measure(b, "clean", clean, Text)
	measure(b, "secrets", megabyteOf(cleanSample+"API_KEY="+random+"\n"), Text)
}

// BenchmarkHostile repeats near misses. Linear time shows as the same speed at both sizes.
func BenchmarkHostile(b *testing.B) {
	for _, sample := range []string{"token=a(", "key", "sk-", "eyJ-", "://a:", " -u a:b", "Bearer ", "-----BEGIN ", `password=\`} {
		text := megabyteOf(sample)
		measure(b, sample+"/64KB", text[:64<<10], Text)
		measure(b, sample+"/1MB", text, Text)
	}
}

func BenchmarkPreview(b *testing.B) {
	text := strings.Repeat(megabyteOf(cleanSample), 15)
	for b.Loop() {
		Preview(text, 200)
	}
}
