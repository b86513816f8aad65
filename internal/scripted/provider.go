// Package scripted is a model provider for tests. It speaks Anthropic's
// Messages API, OpenAI's Responses and Chat Completions, and Gemini well enough
// for the real agents, and Ollama well enough for its SDK. It answers from
// scripts, and keeps a ledger of what it was asked and what it billed. It checks
// no key and opens no connection.
package scripted

import (
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"
)

// maxBody limits a decompressed request body and a WebSocket message.
const maxBody = 64 << 20

// thought is the reasoning that opens each answer.
const thought = "The script says what comes next."

// A Provider is an [http.Handler] for all these APIs, under any path prefix.
type Provider struct {
	// RefuseWebSocket makes Codex fall back to SSE. Set it before serving.
	RefuseWebSocket bool

	// idStem keeps the ids of two providers apart.
	idStem string

	mu      sync.Mutex
	scripts map[string][]Step
	ledger  Ledger
}

// New returns a provider with no scripts.
func New() *Provider {
	return &Provider{idStem: rand.Text()[:16], scripts: map[string][]Step{}}
}

// ServeHTTP implements [http.Handler].
func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var serve func(http.ResponseWriter, *http.Request, []byte)
	switch {
	case strings.HasSuffix(r.URL.Path, "/responses") && r.Method == http.MethodGet:
		p.serveResponsesSocket(w, r)
		return
	case strings.HasSuffix(r.URL.Path, "/accounts/check"):
		serveAccount(w, r)
		return
	case strings.HasSuffix(r.URL.Path, "/responses"):
		serve = p.serveResponses
	case strings.HasSuffix(r.URL.Path, "/v1/messages"):
		serve = p.serveMessages
	case strings.HasSuffix(r.URL.Path, "/chat/completions"):
		serve = p.serveChat
	case strings.HasSuffix(r.URL.Path, ":generateContent"), strings.HasSuffix(r.URL.Path, ":streamGenerateContent"):
		serve = p.serveGemini
	case strings.HasSuffix(r.URL.Path, "/api/chat"):
		serve = p.serveOllama
	default:
		http.NotFound(w, r)
		return
	}
	body, err := readBody(w, r)
	if err != nil {
		http.Error(w, "read request: "+err.Error(), http.StatusBadRequest)
		return
	}
	w, finish := compressed(w, r.Header.Get(EncodingHeader))
	defer finish()
	serve(w, r, body)
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	plain := r.Body
	switch encoding := r.Header.Get("Content-Encoding"); encoding {
	case "":
	case "gzip":
		reader, err := gzip.NewReader(r.Body)
		if err != nil {
			return nil, err
		}
		plain = reader
	case "zstd":
		reader, err := zstd.NewReader(r.Body)
		if err != nil {
			return nil, err
		}
		defer reader.Close()
		plain = io.NopCloser(reader)
	default:
		return nil, fmt.Errorf("unknown Content-Encoding %q", encoding)
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, plain, maxBody))
	if err == nil && !gjson.ValidBytes(body) {
		return nil, errors.New("the body is not JSON")
	}
	return body, err
}

type object = map[string]any

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // Only this package's own literals are encoded.
	}
	return string(text)
}

// A failed write means that the client left, which a request's context tells.
func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, encode(body))
}

// A stream sends one event of an answer.
type stream func(object)

func serverSentEvents(w http.ResponseWriter) stream {
	return func(e object) {
		flush(w, eventStream, fmt.Sprintf("event: %s\ndata: %s\n\n", e["type"], encode(e)))
	}
}

const eventStream = "text/event-stream"

func flush(w http.ResponseWriter, contentType, text string) {
	w.Header().Set("Content-Type", contentType)
	_, _ = io.WriteString(w, text)
	_ = http.NewResponseController(w).Flush()
}

// released waits for release, if there is one, and reports whether the client
// of call is still there.
func (p *Provider) released(ctx context.Context, call Call, release <-chan struct{}) bool {
	if release != nil {
		select {
		case <-release:
		case <-ctx.Done():
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ledger[call.number].Left = ctx.Err() != nil
	return !p.ledger[call.number].Left
}

// textOf joins a message's content, which is a string or a list of blocks.
func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.String()
	}
	var text strings.Builder
	for _, block := range content.Array() {
		text.WriteString(block.Get("text").String() + "\n")
	}
	return text.String()
}

// stringsIn joins every string in value, at any depth.
func stringsIn(value gjson.Result) string {
	if value.Type != gjson.JSON {
		return value.Str + "\n"
	}
	var text strings.Builder
	for _, part := range value.ForEach {
		text.WriteString(stringsIn(part))
	}
	return text.String()
}

// titleFor answers a request for structured output, which agents make for a
// session's title.
func titleFor(schema gjson.Result) Step {
	answer := object{}
	for field := range schema.Get("properties").Map() {
		answer[field] = Title
	}
	return Reply(encode(answer))
}

// Title is what every session is called.
const Title = "Scripted session"

// question is the one question of an [Ask] step, in the form both agents share.
func question(text string) object {
	return object{"question": text, "header": "Choice", "options": []object{
		{"label": "Left", "description": "The first way"},
		{"label": "Right", "description": "The other way"},
	}}
}
