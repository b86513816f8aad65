package provider

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

func TestRecogniseNeverGuessesWhereToSendAKey(t *testing.T) {
	const bearer, version = "Authorization: Bearer ", "\nAnthropic-Version: 2023-06-01"
	for _, c := range []struct {
		target, headers string
		want            Name
		cause           string
	}{
		{"/v1/messages", "X-Api-Key: sk-ant-SECRET" + version, Anthropic, ""},
		{"/v1/chat/completions", bearer + "sk-ant-SECRET", Anthropic, ""},
		{"/api/hello", "", Anthropic, ""},
		{"/v1/responses", bearer + "sk-proj-SECRET", OpenAI, ""},
		{"/v1/responses", bearer + "sk-SECRET\nOpenAI-Project: p", OpenAI, ""},
		{"/backend-api/codex/responses", bearer + "SECRET", OpenAI, ""},
		{"/api/v1/messages", bearer + "sk-or-v1-SECRET" + version, OpenRouter, ""},
		{"/v1beta/models/g:generateContent", "X-Goog-Api-Key: SECRET", Google, ""},
		{"/v1/models?key=AIzaSECRET", "", Google, ""},
		{"/v1internal:generateContent", bearer + "SECRET", Google, ""},
		{"/api/chat", "", Ollama, ""},
		{"/v1/messages", bearer + "ollama" + version, Ollama, ""},
		{"/v1/chat/completions", bearer + "sk-SECRET", "", "no known prefix"},
		{"/api/v1/chat/completions", bearer + "SECRET", "", "no known prefix"},
		{"/api/chat", bearer + "SECRET", "", "no known prefix"},
		{"/v1/messages", "X-Api-Key: SECRET" + version, "", "no known prefix"},
		{"/v1/messages", "X-Api-Key: sk-ant-SECRET\n" + bearer + "SECRET", "", "no known prefix"},
		{"/v1/messages", version, "", "no key"},
		{"/api/v1/chat/completions", "", "", "no key"},
		{"/v1/messages", "X-Api-Key: sk-ant-SECRET\n" + bearer + "sk-or-SECRET", "", "both anthropic and openrouter"},
		{"/v1beta/models", bearer + "sk-proj-SECRET", "", "both google and openai"},
	} {
		target, err := url.Parse(c.target)
		equal(t, err, nil)
		h := http.Header{}
		for _, line := range lines(c.headers) {
			name, value, _ := strings.Cut(line, ": ")
			h.Add(name, value)
		}
		got, err := Recognise(target.Path, target.Query(), h)
		if got != c.want || (err == nil) != (c.cause == "") {
			t.Errorf("%s %q: got %q, %v", c.target, c.headers, got, err)
		} else if err != nil && (!strings.Contains(err.Error(), c.cause) || !strings.Contains(err.Error(), "/openai") || strings.Contains(err.Error(), "SECRET")) {
			t.Errorf("%s %q: the error should give the cause and the cure, and no key: %v", c.target, c.headers, err)
		}
	}
}

func TestHostsMatchWhole(t *testing.T) {
	for host, want := range map[string]Name{"API.Anthropic.com.:443": Anthropic, "chatgpt.com": OpenAI, "ab.chatgpt.com": "", "api.openai.com.example": ""} {
		got, ok := ByHost(host)
		equal(t, got, want)
		equal(t, ok, want != "")
	}
	equal(t, OpenAI.UpstreamFor("/v1/responses").String(), "https://api.openai.com")
	equal(t, OpenAI.UpstreamFor("/backend-api/codex/responses").String(), "https://chatgpt.com")
	equal(t, Google.UpstreamFor("/v1internal:generateContent").String(), "https://cloudcode-pa.googleapis.com")
	equal(t, Name("other").Upstream(), nil)
}

func TestOtherRoutesAreNoModelCalls(t *testing.T) {
	for _, route := range []string{"GET /v1/chat/completions", "POST /v1/messages/count_tokens", "POST /v1/messages/batches", "POST /v1/threads/t/messages",
		"POST /v1/responses/input_tokens", "POST /v1beta/models/g:countTokens", "POST /api/show", "POST /v1/publishers/anthropic/models/count-tokens:rawPredict"} {
		method, path, _ := strings.Cut(route, " ")
		if p, ok := ProtocolOf(method, path); ok {
			t.Errorf("%s is taken for %s", route, p)
		}
	}
}

func compress(t *testing.T, coding string, plain []byte) []byte {
	var packed bytes.Buffer
	var w io.WriteCloser
	switch coding {
	case "gzip":
		w = gzip.NewWriter(&packed)
	case "deflate":
		w = zlib.NewWriter(&packed)
	case "br":
		w = brotli.NewWriter(&packed)
	case "zstd":
		w, _ = zstd.NewWriter(&packed)
	}
	_, err := w.Write(plain)
	equal(t, errors.Join(err, w.Close()), nil)
	return packed.Bytes()
}

func TestEveryCodingIsDecompressed(t *testing.T) {
	want := []byte(sse(samples()[0].events...))
	for _, coding := range []string{"gzip", "deflate", "br", "zstd"} {
		r, err := Decompress(strings.ToUpper(coding), bytes.NewReader(compress(t, coding, want)))
		equal(t, err, nil)
		got, err := io.ReadAll(r)
		equal(t, errors.Join(err, r.Close()), nil)
		equal(t, got, want)
	}
	_, err := Decompress("gzip, br", strings.NewReader(""))
	equal(t, errors.Is(err, errors.ErrUnsupported), true)
}

func TestADecompressionBombIsStopped(t *testing.T) {
	bomb := bytes.Repeat(compress(t, "zstd", make([]byte, 1<<20)), 2*maxPlain>>20)
	r, err := Decompress("zstd", bytes.NewReader(bomb))
	equal(t, err, nil)
	_, err = io.Copy(io.Discard, r)
	equal(t, errors.Is(err, errTooLarge), true)

	asksForAGigabyte := []byte{0x28, 0xb5, 0x2f, 0xfd, 0, 20 << 3, 1, 0, 0}
	r, err = Decompress("zstd", bytes.NewReader(asksForAGigabyte))
	equal(t, err, nil)
	_, err = io.ReadAll(r)
	equal(t, errors.Is(err, zstd.ErrWindowSizeExceeded), true)
}
