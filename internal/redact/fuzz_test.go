package redact

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func addSamples(f *testing.F) {
	random := strings.Repeat("aB3x", 10)
	for _, text := range []string{
		"key sk-ant-" + random, "Authorization: Bearer " + random, "postgres://me:" + random + "@db/x?token=" + random,
		`{"password": "a \"b\" c", "apiKey":"` + random + `","n":{"secret":1}}`, "export API_TOKEN='" + random + "'; mysql -pabc; curl -u me:pw --password x",
		"-----BEGIN PRIVATE KEY-----\n" + random + "\n-----END PRIVATE KEY-----", "Cookie: a=" + random + "; b=c\r\n", "eyJ" + random + ".eyJ" + random + "." + random,
		"me@example.com in /home/me/é, 4111 1111 1111 1111 and 123-45-6789", `C:\Users\me\a`,
	} {
		f.Add(text)
	}
}

func quoteJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// The promises of the package comment hold for any text.
func FuzzText(f *testing.F) {
	addSamples(f)
	f.Fuzz(func(t *testing.T, text string) {
		for _, s := range []string{text, `{"a":` + quoteJSON(text) + `,"b":[1]}`, quoteJSON(quoteJSON(text))} {
			once := Text(s)
			if twice := Text(once); twice != once {
				t.Fatalf("%q became %q, and then %q", s, once, twice)
			}
			if json.Valid([]byte(s)) && !json.Valid([]byte(once)) || utf8.ValidString(s) && !utf8.ValidString(once) {
				t.Fatalf("%q was broken: %q", s, once)
			}
			if preview := Preview(s, 40); !strings.HasPrefix(once, preview) || utf8.RuneCountInString(preview) > 40 {
				t.Fatalf("the preview %q is not the start of %q", preview, once)
			}
		}
	})
}

// Scrubbing JSON is scrubbing the text in it.
func FuzzPersonal(f *testing.F) {
	addSamples(f)
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "?")
		var got struct{ Kept, Scrubbed string }
		scrubbed := PersonalJSON(`{"Kept":`+quoteJSON(text)+`,"Scrubbed":`+quoteJSON(text)+`}`, []string{"Kept"})
		if err := json.Unmarshal([]byte(scrubbed), &got); err != nil || got.Kept != text || got.Scrubbed != Personal(text) {
			t.Fatalf("%q became %s, want %q (%v)", text, scrubbed, Personal(text), err)
		}
	})
}
