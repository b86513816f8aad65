package capture

import "testing"

func TestASocketBillsItsCallsButNotWarmUpsOrRefusals(t *testing.T) {
	const (
		ask       = `{"type":"response.create","model":"m","input":[{"type":"message","role":"user","content":"List the files"}]}`
		created   = `{"type":"response.created","response":{"id":"r1"}}`
		completed = `{"type":"response.completed","response":{"id":"r1","usage":{"input_tokens":7,"output_tokens":5}}}`
		limits    = `{"type":"codex.rate_limits","rate_limits":{"primary":{"used_percent":12,"window_minutes":300}}}`
	)
	r := newRig()
	s := r.BeginSocket(post("/v1/responses", "Toy", "s"), nil)
	for _, call := range [][]string{
		{`{"type":"response.create","generate":false}`, created, completed},
		{ask, created, completed, limits},
		{ask, `{"type":"error","status":400,"error":{"message":"no"}}`},
		{ask, created},
	} {
		s.FromClient([]byte(call[0]))
		for _, message := range call[1:] {
			s.FromServer([]byte(message))
		}
	}
	s.FromClient([]byte(`{"type":"keepalive"}`))
	s.Close()
	r.expect(t, asked, "thinking", "model_call succeeded 12", "[turn_end succeeded]", "quota",
		asked, "thinking", "[note error no]", "[turn_end failed no]",
		"thinking", "model_call interrupted", "[turn_end interrupted]")
}
