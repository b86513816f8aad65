paths:
  /v1/projects:
    post:
      operationId: createProject
      summary: Create a project, and get its key
      security: &master [{masterKey: []}, {bearer: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              additionalProperties: false
              properties:
                name: {type: string, minLength: 1, maxLength: 255}
                description: {type: string, maxLength: 500}
                onLoop: {type: string, enum: [notify, halt], default: notify}
      responses:
        "201": {$ref: "#/components/responses/TelemetryProject"}
        "409": {$ref: "#/components/responses/TelemetryRefused"}
        default: {$ref: "#/components/responses/TelemetryRefused"}
    get:
      operationId: listProjects
      summary: The projects, newest first
      security: *master
      responses:
        "200":
          description: All of them, revoked ones too.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/TelemetryProject"}}
        default: {$ref: "#/components/responses/TelemetryRefused"}
  /v1/projects/{id}:
    patch:
      operationId: changeProject
      summary: Change what a loop in a project's traces does
      security: *master
      parameters: &project
        - {name: id, in: path, required: true, schema: {type: string, format: uuid}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [onLoop]
              additionalProperties: false
              properties:
                onLoop: {type: string, enum: [notify, halt]}
      responses: &changed
        "200": {$ref: "#/components/responses/TelemetryProject"}
        "404": {$ref: "#/components/responses/TelemetryRefused"}
        default: {$ref: "#/components/responses/TelemetryRefused"}
    delete:
      operationId: revokeProject
      summary: Revoke a project's key, and keep its traces
      security: *master
      parameters: *project
      responses: *changed
  /v1/ingest:
    post:
      operationId: ingest
      summary: Report spans, of any traces
      description: A batch is stored whole or not at all, and may be sent again. The body may be gzip.
      security: &keyed [{projectKey: []}, {queryProjectKey: []}, {bearer: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [spans]
              additionalProperties: false
              properties:
                spans: {type: array, maxItems: 50000, items: {$ref: "#/components/schemas/SpanIn"}}
                sessionMeta: {type: object, description: Describes the first span's trace.}
                sessionId: {type: string, description: Not used.}
      responses:
        "202":
          description: All are stored. The ids are those of the first span's trace, or empty.
          content:
            application/json:
              schema:
                type: object
                required: [status, accepted, rejected, sessionId, traceId]
                properties:
                  status: {type: string, enum: [accepted]}
                  accepted: {type: integer}
                  rejected: {type: integer, enum: [0]}
                  sessionId: {type: string}
                  traceId: {type: string}
        default: {$ref: "#/components/responses/TelemetryRefused"}
  /v1/ingest/end-session:
    post:
      operationId: endSession
      summary: End a trace, named by sessionId or traceId
      security: *keyed
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [status]
              additionalProperties: false
              properties:
                sessionId: {type: string, format: uuid}
                traceId: {type: string, description: One of the caller's own.}
                status: {type: string, enum: [success, failure, timeout]}
                errorMessage: {type: string}
                metadata: {type: object}
      responses:
        "200":
          description: The end is stored.
          content:
            application/json:
              schema:
                type: object
                required: [status, sessionId]
                properties:
                  status: {type: string, enum: [ok]}
                  sessionId: {type: string, format: uuid}
        "404": {$ref: "#/components/responses/TelemetryRefused"}
        "409": {$ref: "#/components/responses/TelemetryRefused"}
        default: {$ref: "#/components/responses/TelemetryRefused"}
  /v1/interventions/{traceId}:
    get: &intervention
      summary: Whether one of the caller's own traces is halted, or has a hint
      security: *keyed
      parameters:
        - {name: traceId, in: path, required: true, description: Or a session's UUID., schema: {type: string}}
      responses:
        "200":
          description: A hint is given once. An unknown trace has none, and two nulls.
          content:
            application/json:
              schema:
                type: object
                required: [status, hint, sessionId]
                properties:
                  status: {type: string, enum: [none, pending, resolved]}
                  hint: {type: string, nullable: true}
                  sessionId: {type: string, format: uuid, nullable: true}
        default: {$ref: "#/components/responses/TelemetryRefused"}
  /v1/ingest/interventions/{traceId}:
    get: *intervention
  /v1/interventions/resolve/{sessionId}:
    post: &resolve
      summary: Give a session a hint, and release it if it is halted
      security: *keyed
      parameters:
        - {name: sessionId, in: path, required: true, description: Or the id of one of the caller's own traces., schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                hint: {type: string, description: Required unless resume is true.}
                resume: {type: boolean, description: Release it with no hint.}
      responses:
        "200":
          description: The hint waits for the agent's next step.
          content:
            application/json:
              schema:
                type: object
                required: [status, message]
                properties:
                  status: {type: string, enum: [ok]}
                  message: {type: string}
        "404": {$ref: "#/components/responses/TelemetryRefused"}
        "409": {$ref: "#/components/responses/TelemetryRefused"}
        default: {$ref: "#/components/responses/TelemetryRefused"}
  /v1/ingest/interventions/resolve/{sessionId}:
    post: *resolve
components:
  responses:
    TelemetryProject:
      description: The project.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/TelemetryProject"}
    TelemetryRefused:
      description: >-
        400 for bad input, 401 for a missing or wrong key, 404 for what is unknown or another project's, 409 for a name
        that is taken or a session that cannot be ended or steered, 413 past a limit, and 503 when history fails.
      content:
        application/json:
          schema:
            type: object
            required: [statusCode, message, error]
            properties:
              statusCode: {type: integer}
              message:
                oneOf: [{type: string}, {type: array, items: {type: string}}]
              error: {type: string}
  schemas:
    TelemetryProject:
      type: object
      required: [id, name, description, apiKeyPrefix, isActive, onLoop, createdAt]
      properties:
        id: {type: string, format: uuid}
        name: {type: string}
        description: {type: string, nullable: true}
        apiKeyPrefix: {type: string}
        isActive: {type: boolean, description: False once the key is revoked.}
        onLoop: {type: string, enum: [notify, halt]}
        createdAt: {type: string, format: date-time}
        apiKey: {type: string, description: Only in the answer that creates the project.}
    SpanIn:
      type: object
      required: [traceId, spanId, type]
      additionalProperties: false
      properties:
        traceId: {type: string, minLength: 1, maxLength: 128}
        spanId: {type: string, minLength: 1, maxLength: 128}
        type: {type: string, enum: [llm, tool, system]}
        parentSpanId: {type: string}
        name: {type: string}
        status: {type: string, default: ok}
        startedAt: {type: string, format: date-time}
        endedAt: {type: string, format: date-time}
        durationMs: {type: number}
        attributes: {type: object}
        model: {type: string}
        provider: {type: string}
        responseId: {type: string, description: The provider's id of the reply.}
        inputTokens: {type: integer, minimum: 0, description: Without the two counts of the cache.}
        outputTokens: {type: integer, minimum: 0}
        cacheReadTokens: {type: integer, minimum: 0}
        cacheWriteTokens: {type: integer, minimum: 0}
        toolName: {type: string}
        toolInputHash: {type: string}
        toolOutputStatus: {type: string, default: success}
        isRetry: {type: boolean}
        toolInputPreview: {description: Any JSON.}
        toolOutputPreview: {description: Any JSON.}
