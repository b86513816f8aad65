paths:
  /api/health:
    get:
      operationId: auditHealth
      summary: Whether the audit API answers
      responses:
        "200":
          description: It does.
          content:
            application/json:
              schema:
                type: object
                required: [ok, local_only, sessions_dir, ts]
                properties:
                  ok: {type: boolean}
                  local_only: {type: boolean, description: False if amp listens beyond loopback.}
                  sessions_dir: {type: string, description: Empty with no folder of logs.}
                  ts: {type: string, format: date-time}
        default: {$ref: "#/components/responses/Refused"}
  /api/sessions:
    get:
      operationId: listAuditSessions
      summary: List recorded, watched and traced sessions, the last changed first
      security: [{bearer: []}, {projectKey: []}, {queryProjectKey: []}]
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 1000}}
        - {name: cursor, in: query, description: The next of the page before., schema: {type: string}}
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [sessions]
                properties:
                  sessions: {type: array, items: {$ref: "#/components/schemas/AuditSummary"}}
                  next: {type: string, description: Left out on the last page.}
        "400": {$ref: "#/components/responses/BadRequest"}
        default: {$ref: "#/components/responses/Refused"}
  /api/sessions/{key}:
    get:
      operationId: getAuditLog
      summary: A session as canonical events, without repo and branch
      security: [{bearer: []}, {projectKey: []}, {queryProjectKey: []}]
      parameters: [{$ref: "#/components/parameters/auditKey"}]
      responses:
        "200":
          description: The log.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/AuditLog"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Ambiguous"}
        default: {$ref: "#/components/responses/Refused"}
  /api/sessions/{key}/snapshot:
    get:
      operationId: getAuditSnapshot
      summary: A session's outcome and counts
      security: [{bearer: []}, {projectKey: []}, {queryProjectKey: []}]
      parameters: [{$ref: "#/components/parameters/auditKey"}]
      responses:
        "200":
          description: The snapshot.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/AuditSnapshot"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Ambiguous"}
        default: {$ref: "#/components/responses/Refused"}
  /api/sessions/{key}/export:
    get:
      operationId: exportAuditLog
      summary: A session's log and snapshot, as the attachment <id>.session.json
      security: [{bearer: []}, {projectKey: []}, {queryProjectKey: []}]
      parameters: [{$ref: "#/components/parameters/auditKey"}]
      responses:
        "200":
          description: The export.
          content:
            application/json:
              schema:
                allOf:
                  - {$ref: "#/components/schemas/AuditLog"}
                  - type: object
                    required: [normalized]
                    properties:
                      normalized: {$ref: "#/components/schemas/AuditSnapshot"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Ambiguous"}
        default: {$ref: "#/components/responses/Refused"}
components:
  parameters:
    auditKey:
      name: key
      in: path
      required: true
      description: A session's id, its key in the list, its file's name, a running instance's id, or the start of an id.
      schema: {type: string}
  schemas:
    AuditSummary:
      type: object
      required: [key, file, absolute_path, session_id, outcome, event_count, size_bytes, updated_at, agent]
      properties:
        key: {type: string, description: The file's name or a UUID. It names this session alone.}
        file: {type: string}
        absolute_path: {type: string, description: Empty unless the folder of logs has the session.}
        session_id: {type: string}
        started_at: {type: string, format: date-time}
        ended_at: {type: string, format: date-time}
        goal: {type: string}
        outcome: {type: string}
        event_count: {type: integer}
        event_count_estimated: {type: boolean, description: The log was not read and may have more events.}
        size_bytes: {type: integer}
        updated_at: {type: string, format: date-time}
        agent: {type: string}
        tenant: {type: string}
    AuditLog:
      type: object
      required: [session_id, goal, started_at, events]
      properties:
        session_id: {type: string}
        goal: {type: string}
        user_prompt: {type: string}
        repo: {type: string}
        branch: {type: string}
        started_at: {type: string, format: date-time}
        ended_at: {type: string, format: date-time}
        events: {type: array, items: {$ref: "#/components/schemas/AuditEvent"}}
        unvouched_event_ids: {type: array, items: {type: string}, description: The events whose basis is only the word of an imported file. An export leaves this out.}
    AuditEvent:
      type: object
      required: [id, session_id, seq, ts, kind, actor, payload, schema_version]
      properties:
        id: {type: string}
        session_id: {type: string}
        seq: {type: integer}
        ts: {type: string, format: date-time}
        kind: {type: string}
        actor:
          type: object
          required: [type]
          properties:
            type: {type: string, enum: [agent, user, system, tool]}
            id: {type: string}
        scope: {type: object, additionalProperties: {type: string}}
        payload: {type: object}
        derived: {type: boolean}
        confidence: {type: number}
        visibility: {type: string, enum: [raw, review, debug]}
        basis: {type: string, enum: [transcript, observed, forensic], description: Left out for the agent's own word.}
        schema_version: {type: integer}
    AuditSnapshot:
      type: object
      required: [session_id, goal, started_at, outcome, event_count, intent_count, verification, files_touched, kinds]
      properties:
        session_id: {type: string}
        goal: {type: string}
        started_at: {type: string, format: date-time}
        ended_at: {type: string, format: date-time}
        outcome: {type: string}
        event_count: {type: integer}
        intent_count: {type: integer}
        verification: {type: object, additionalProperties: {type: integer}}
        files_touched: {type: array, items: {type: string}}
        kinds: {type: object, additionalProperties: {type: integer}}
