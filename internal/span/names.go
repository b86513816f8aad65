package span

import "github.com/agent-monitor-proxy/amp/bus/event"

// The names that senders use, the more telling first. They are those of
// agent-harness (agent.*, llm.usage.*, tool.*), OpenTelemetry's GenAI
// conventions past and present (gen_ai.*), the Vercel AI SDK (ai.*) and
// OpenInference (llm.token_count.*).
var (
	kindsByName = map[string]event.Kind{"llm.complete": event.KindModelCall, "tool.call": event.KindToolCall}

	kindsByOperation = map[string]event.Kind{
		"chat":                         event.KindModelCall,
		"text_completion":              event.KindModelCall,
		"completion":                   event.KindModelCall,
		"generate_content":             event.KindModelCall,
		"embeddings":                   event.KindModelCall,
		"embedding":                    event.KindModelCall,
		"execute_tool":                 event.KindToolCall,
		"ai.generateText.doGenerate":   event.KindModelCall,
		"ai.generateObject.doGenerate": event.KindModelCall,
		"ai.streamText.doStream":       event.KindModelCall,
		"ai.streamObject.doStream":     event.KindModelCall,
		"ai.embed.doEmbed":             event.KindModelCall,
		"ai.embedMany.doEmbed":         event.KindModelCall,
		"ai.toolCall":                  event.KindToolCall,
		"LLM":                          event.KindModelCall,
		"EMBEDDING":                    event.KindModelCall,
		"TOOL":                         event.KindToolCall,
	}
	olderOperationNames = []string{"openinference.span.kind", "llm.request.type"}

	taskNames = []string{"agent.task", "ai.telemetry.functionId", "gen_ai.agent.name"}

	modelNames      = []string{"gen_ai.response.model", "ai.response.model", "llm.model", "llm.model_name", "gen_ai.request.model", "ai.model.id", "embedding.model_name"}
	providerNames   = []string{"gen_ai.provider.name", "gen_ai.system", "ai.model.provider", "llm.provider", "llm.system"}
	responseIDNames = []string{"gen_ai.response.id", "ai.response.id"}
	tierNames       = []string{"openai.response.service_tier", "gen_ai.openai.response.service_tier", "amp.service_tier"}

	promptNames = []string{
		"llm.usage.input_tokens", "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens",
		"ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens", "llm.token_count.prompt",
	}
	outputNames = []string{
		"llm.usage.output_tokens", "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens",
		"ai.usage.outputTokens", "ai.usage.completionTokens", "llm.token_count.completion",
	}
	cacheReadNames = []string{
		"gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens", "gen_ai.usage.input_tokens.cached",
		"ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens", "llm.token_count.prompt_details.cache_read",
	}
	cacheWriteNames = []string{
		"gen_ai.usage.cache_write.input_tokens", "gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_creation_input_tokens",
		"ai.usage.inputTokenDetails.cacheWriteTokens", "llm.token_count.prompt_details.cache_write",
	}
	reasoningNames = []string{
		"gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens",
		"ai.usage.outputTokenDetails.reasoningTokens", "ai.usage.reasoningTokens", "llm.token_count.completion_details.reasoning",
	}

	toolNames       = []string{"tool.name", "gen_ai.tool.name", "ai.toolCall.name"}
	toolInputNames  = []string{"gen_ai.tool.call.arguments", "ai.toolCall.args", "ai.toolCall.input", "tool.arguments", "tool.input", "input.value"}
	toolOutputNames = []string{"gen_ai.tool.call.result", "ai.toolCall.result", "ai.toolCall.output", "tool.result", "tool.output", "output.value"}
)
