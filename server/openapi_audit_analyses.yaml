paths:
  /api/sessions/{key}/token-breakdown:
    get:
      operationId: tokenBreakdown
      summary: A session's tokens by intent
      security: [{bearer: []}, {projectKey: []}, {queryProjectKey: []}]
      parameters:
        - $ref: "#/components/parameters/analysedSession"
      responses:
        "200":
          description: The intents, the largest first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/TokenBreakdown"}
        default: {$ref: "#/components/responses/AnalysisRefused"}
  /api/sessions/{key}/subagent-graph:
    get:
      operationId: subagentGraph
      summary: A session's agents, their handoffs and their bottlenecks
      security: [{bearer: []}, {projectKey: []}, {queryProjectKey: []}]
      parameters:
        - $ref: "#/components/parameters/analysedSession"
      responses:
        "200":
          description: The graph.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SubagentGraph"}
        default: {$ref: "#/components/responses/AnalysisRefused"}
components:
  parameters:
    analysedSession: {name: key, in: path, required: true, description: "A session's id, a prefix of it, its file's name, or a running instance's id.", schema: {type: string}}
  responses:
    AnalysisRefused:
      description: Bad input (400), no key (401), nothing to analyse (404), an ambiguous prefix (409), or too large a session (422).
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
  schemas:
    TokenSplit:
      type: object
      description: An estimate of what tokens were spent on. The parts add up to the whole.
      required: [context_tokens, output_tokens, unknown_tokens]
      properties:
        context_tokens: {type: integer}
        output_tokens: {type: integer}
        unknown_tokens: {type: integer}
    PricedTokenSplit:
      type: object
      allOf: [{$ref: "#/components/schemas/TokenSplit"}]
      properties:
        estimated_cost_usd: {type: number, description: Absent if no call has a price.}
        unpriced_calls: {type: integer, description: The calls that the cost leaves out.}
    TokenTotals:
      type: object
      allOf: [{$ref: "#/components/schemas/PricedTokenSplit"}]
      required: [total_tokens, prompt_tokens, completion_tokens]
      properties:
        total_tokens: {type: integer}
        prompt_tokens: {type: integer}
        completion_tokens: {type: integer}
        unmeasured_calls: {type: integer, description: The calls that gave no usage.}
    SeqWindow:
      type: object
      required: [start_seq, end_seq]
      properties:
        start_seq: {type: integer}
        end_seq: {type: integer}
    TokenBreakdown:
      type: object
      required: [session_id, generated_at, intent_breakdown, totals]
      properties:
        session_id: {type: string}
        generated_at: {type: string, format: date-time}
        totals: {$ref: "#/components/schemas/TokenTotals"}
        intent_breakdown:
          type: array
          items:
            type: object
            allOf: [{$ref: "#/components/schemas/TokenTotals"}]
            required: [intent_id, intent_title, event_window, supporting_events]
            properties:
              intent_id: {type: string}
              intent_title: {type: string}
              event_window: {$ref: "#/components/schemas/SeqWindow"}
              supporting_events:
                type: array
                items:
                  type: object
                  allOf: [{$ref: "#/components/schemas/TokenSplit"}]
                  required: [checkpoint_event_id, total_tokens, neighbor_event_ids]
                  properties:
                    checkpoint_event_id: {type: string}
                    total_tokens: {type: integer}
                    neighbor_event_ids: {type: array, maxItems: 8, items: {type: string}}
    SubagentGraph:
      type: object
      required: [session_id, generated_at, nodes, edges, critical_path, bottlenecks, summary]
      properties:
        session_id: {type: string}
        generated_at: {type: string, format: date-time}
        nodes:
          type: array
          items:
            type: object
            allOf: [{$ref: "#/components/schemas/PricedTokenSplit"}, {$ref: "#/components/schemas/SeqWindow"}]
            required: [agent_id, label, level, synthetic, status, token_total, deliverable_count, event_count, evidence_event_ids]
            properties:
              agent_id: {type: string}
              label: {type: string}
              level: {type: integer}
              synthetic: {type: boolean, description: It stands for events that name no agent.}
              parent_agent_id: {type: string}
              status: {type: string, enum: [active, completed, failed]}
              token_total: {type: integer}
              deliverable_count: {type: integer}
              event_count: {type: integer}
              evidence_event_ids: {type: array, maxItems: 12, items: {type: string}}
        edges:
          type: array
          items:
            type: object
            required: [edge_id, from_agent_id, to_agent_id, handoff_status, wait_ms, retry_count, evidence_event_ids]
            properties:
              edge_id: {type: string}
              from_agent_id: {type: string}
              to_agent_id: {type: string}
              delegation_id: {type: string}
              guessed: {type: boolean, description: No event states this handoff.}
              handoff_status: {type: string, enum: [ok, timeout, failed]}
              wait_ms: {type: integer}
              retry_count: {type: integer}
              evidence_event_ids: {type: array, maxItems: 10, items: {type: string}}
        critical_path: {type: array, items: {type: string}}
        bottlenecks:
          type: array
          items:
            type: object
            required: [type, severity, reason, evidence_event_ids]
            properties:
              type: {type: string, enum: [verification_fail, cost_waste, handoff_wait, retry_loop]}
              severity: {type: string, enum: [medium, high]}
              agent_id: {type: string}
              edge_id: {type: string}
              reason: {type: string}
              evidence_event_ids: {type: array, maxItems: 3, items: {type: string}}
        summary:
          type: object
          allOf: [{$ref: "#/components/schemas/PricedTokenSplit"}]
          required: [agent_count, edge_count, token_total, confidence, synthetic_node_ratio]
          properties:
            agent_count: {type: integer}
            edge_count: {type: integer}
            token_total: {type: integer}
            confidence: {type: string, enum: [low, medium, high]}
            synthetic_node_ratio: {type: number}
