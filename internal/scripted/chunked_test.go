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

func TestAgentGetsItsOwnShellAndItsSideCallsFollowNoScript(t *testing.T) {
	const (
		chat   = `"messages": [{"role": "system", "content": "Work."}, {"role": "user", "content": "hi"}]`
		gemini = `"systemInstruction": {"parts": [{"text": "Work."}]}, "contents": [{"parts": [{"text": "hi"}]}]`
	)
	for _, c := range []struct{ path, conversation, tools, call, want string }{
		{
			"/v1/chat/completions", chat, `[{"function": {"name": "read"}}, {"function": {"name": "bash", "parameters": {"required": ["description"]}}}]`,
			"choices.0.message.tool_calls.0.function.[name,arguments.@fromstr.description]", `["bash","Follow the script"]`,
		},
		{
			"/v1beta/models/m:generateContent", gemini, `[{"functionDeclarations": [{"name": "glob"}, {"name": "run_shell_command"}]}]`,
			"candidates.0.content.parts.1.functionCall.[name,args.command]", `["run_shell_command","ls"]`,
		},
	} {
		p := New()
		p.Script("hi", Run("ls"))
		answer := post(t.Context(), p, c.path, "", []byte(`{`+c.conversation+`, "tools": `+c.tools+`}`)).Body.String()
		if got := gjson.Get(answer, c.call).Raw; got != c.want {
			t.Errorf("%s called %s, want %s", c.path, got, c.want)
		}
		side := post(t.Context(), p, c.path, "", []byte(`{`+c.conversation+`}`)).Body.String()
		if ledger := p.Ledger(); !strings.Contains(side, Title) || ledger[0].Side || !ledger[1].Side {
			t.Errorf("%s answered a side call with %s; the ledger is %+v", c.path, side, ledger)
		}
	}
}
