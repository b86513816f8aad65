#!/bin/sh
# Reports an invented run to amp: a model call, a tool call that fails, and the end.
set -eu

: "${AGENTLENS_API_KEY:?set it to a key from: amp projects create NAME}"
trace="nightly-$(date +%s)-$$"

# post PATH, with the body on standard input
post() {
	curl --silent --show-error --fail-with-body --write-out '\n' "${AGENTLENS_API_URL:-http://localhost:9527}$1" \
		--header "X-API-Key: $AGENTLENS_API_KEY" --header 'Content-Type: application/json' --data-binary @-
}

post /v1/ingest <<EOF
{
  "sessionMeta": {"task": "Run the nightly build"},
  "spans": [
    {"traceId": "$trace", "spanId": "1", "type": "llm", "provider": "anthropic", "model": "claude-sonnet-4-5",
     "inputTokens": 1000, "cacheReadTokens": 20000, "outputTokens": 200, "durationMs": 1800},
    {"traceId": "$trace", "spanId": "2", "parentSpanId": "1", "type": "tool", "toolName": "shell", "durationMs": 40,
     "toolInputPreview": {"command": "make"}, "toolOutputPreview": {"output": "No makefile found."}, "toolOutputStatus": "error"}
  ]
}
EOF

post /v1/ingest/end-session <<EOF
{"traceId": "$trace", "status": "failure", "errorMessage": "There is no Makefile."}
EOF
