paths:
  /api/gateway/begin:
    post:
      operationId: gatewayBegin
      summary: Open a recorded session, or go on with the client's open one
      security: &reporter [{}, {bearer: []}, {projectKey: []}, {queryProjectKey: []}]
      parameters:
        - $ref: "#/components/parameters/gatewayClient"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [goal]
              allOf: [{$ref: "#/components/schemas/GatewayIds"}]
              properties:
                goal: {type: string, minLength: 1}
                user_prompt: {type: string}
                repo: {type: string}
                branch: {type: string}
                intent_title: {type: string}
                intent_description: {type: string}
                intent_priority: {type: number}
      responses:
        "200":
          description: The session. An id is null if the call added no such event.
          content:
            application/json:
              schema:
                type: object
                required: [session_id, reused_session, start_event_id, start_seq, intent_id, intent_event_id, rule_hint]
                properties:
                  session_id: {type: string}
                  reused_session: {type: boolean}
                  start_event_id: {type: string, nullable: true}
                  start_seq: {type: integer, nullable: true}
                  intent_id: {type: string, nullable: true}
                  intent_event_id: {type: string, nullable: true}
                  rule_hint: {type: string}
        default: {$ref: "#/components/responses/GatewayRefused"}
  /api/gateway/act:
    post:
      operationId: gatewayAct
      summary: Record one step, in a new session if the client has none
      security: *reporter
      parameters:
        - $ref: "#/components/parameters/gatewayClient"
        - name: X-Amp-Auto
          in: header
          description: The goal, user_prompt, repo and branch of a session that the call opens, written as a URL's query.
          schema: {type: string}
      requestBody:
        required: true
        description: >-
          An op of file, tool, search or execution needs action. Any other names a kind of event, and needs an object
          under that name. The MCP tool gateway_act has the schema of each.
        content:
          application/json:
            schema:
              type: object
              required: [op]
              allOf: [{$ref: "#/components/schemas/GatewayIds"}]
              properties:
                op: {type: string}
                action: {type: string}
                target: {type: string}
                details: {type: object}
                visibility: {type: string, enum: [raw, review, debug]}
                usage: {type: object}
                verification: {type: object, description: "With any other op, a second event."}
      responses:
        "200":
          description: The event is stored.
          content:
            application/json:
              schema:
                type: object
                required: [mapped_tool, session_id, event_id, kind, seq, ts]
                properties:
                  mapped_tool: {type: string}
                  session_id: {type: string}
                  event_id: {type: string}
                  kind: {type: string}
                  seq: {type: integer}
                  ts: {type: string, format: date-time}
                  intent_id: {type: string}
                  verification_event_id: {type: string, nullable: true}
                  usage: {type: object, nullable: true}
                  ignored: {type: array, items: {type: string}, description: Arguments that the op has no place for.}
        default: {$ref: "#/components/responses/GatewayRefused"}
  /api/gateway/end:
    post:
      operationId: gatewayEnd
      summary: Close a recorded session
      security: *reporter
      parameters:
        - $ref: "#/components/parameters/gatewayClient"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [outcome]
              allOf: [{$ref: "#/components/schemas/GatewayIds"}]
              properties:
                outcome: {type: string, enum: [completed, partial, failed, aborted]}
                summary: {type: string}
      responses:
        "200":
          description: The session's end, or only ended and reason if none was open.
          content:
            application/json:
              schema:
                type: object
                properties:
                  session_id: {type: string}
                  ended_at: {type: string, format: date-time}
                  final_event_id: {type: string}
                  seq: {type: integer}
                  outcome: {type: string}
                  note: {type: string}
                  session_log_preview: {type: object, description: The log with only its last event.}
                  normalized_snapshot: {type: object}
                  ended: {type: boolean, enum: [false]}
                  reason: {type: string}
        default: {$ref: "#/components/responses/GatewayRefused"}
components:
  parameters:
    gatewayClient:
      name: X-Amp-Client
      in: header
      description: The client's own name. Each name has its own active session.
      schema: {type: string, maxLength: 128, default: gateway}
  responses:
    GatewayRefused:
      description: Nothing was recorded. 400 for a bad argument, 401 for a wrong key, 413 past 1 MiB, and 500 or 503 when history fails.
      content:
        application/json:
          schema: {type: object, required: [error], properties: {error: {type: string}}}
  schemas:
    GatewayIds:
      type: object
      properties:
        session_id: {type: string, maxLength: 128, description: "An open session, in place of the client's active one."}
        agent_id: {type: string, maxLength: 128}
        parent_agent_id: {type: string, maxLength: 128}
        delegation_id: {type: string, maxLength: 128}
