package scripted

import (
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const hi = `{"stream": false, "messages": [{"role": "user", "content": "hi"}], "contents": [{"parts": [{"text": "hi"}]}],
	"input": [{"role": "user", "content": "hi"}]}`

func TestEachAPIStatesWhatItBills(t *testing.T) {
	for path, api := range map[string]struct{ text, counts string }{
		"/v1/chat/completions": {"choices.0.message.content", "usage.[prompt_tokens,completion_tokens]"},
		"/v1/responses":        {"output.1.content.0.text", "usage.[input_tokens,output_tokens]"},
		"/api/chat":            {"message.content", "[prompt_eval_count,eval_count]"},
		"/v1beta/models/m:generateContent": {
			"candidates.0.content.parts.1.text", "usageMetadata.[promptTokenCount,candidatesTokenCount,thoughtsTokenCount]",
		},
	} {
		p := New()
		p.Script("hi", Reply("hello"))
		answer := gjson.Parse(post(t.Context(), p, path, "", []byte(hi)).Body.String())
		var stated int64
		for _, count := range answer.Get(api.counts).Array() {
			stated += count.Int()
		}
		if billed := p.Ledger().Total().Total(); billed == 0 || stated != billed || answer.Get(api.text).String() != "hello" {
			t.Errorf("%s billed %d and answered %s", path, billed, answer)
		}
	}
}

func TestAnswerIsCompressedOnRequest(t *testing.T) {
	r := httptest.NewRequest(http.MethodPost, "/api/chat", strings.NewReader(hi))
	r.Header.Set(EncodingHeader, "gzip")
	w := httptest.NewRecorder()
	New().ServeHTTP(w, r)
	plain := must(io.ReadAll(must(gzip.NewReader(w.Body))))
	if w.Header().Get("Content-Encoding") != "gzip" || gjson.GetBytes(plain, "message.content").String() != "Done." {
		t.Errorf("answered %s with headers %v", plain, w.Header())
	}
}

func TestLedgerTellsWhichClientLeft(t *testing.T) {
	p := New()
	gone, leave := context.WithCancel(t.Context())
	leave()
	post(gone, p, "/api/chat", "", []byte(hi))
	post(t.Context(), p, "/api/chat", "", []byte(hi))
	if ledger := p.Ledger(); !ledger[0].Left || ledger[1].Left || len(ledger.Billed()) != 1 {
		t.Errorf("the ledger is %+v", ledger)
	}
}
