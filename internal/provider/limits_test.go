package provider

import (
	"fmt"
	"strings"
	"testing"
)

func TestAResponsesLabelsAndCallsAreBounded(t *testing.T) {
	chunks := []string{`{"id":"` + strings.Repeat("x", 2049) + `"}`}
	for i := range 129 {
		chunks = append(chunks, fmt.Sprintf(`{"choices":[{"delta":{"tool_calls":[{"index":%[1]d,"id":"c%[1]d","function":{"name":"a","arguments":"{}"}}]}}]}`, i))
	}
	r := decode(OpenAIChat, 200, sse(append(chunks, `{"choices":[{"finish_reason":"tool_calls"}]}`, "[DONE]")...)).Response()
	equal(t, [2]int{len(r.ID), len(r.ToolCalls)}, [2]int{2048, 128})
}
