openapi: 3.0.3
info:
  title: amp (Agent Monitor Proxy)
  version: "1"
  description: What the AI coding agents on this machine are doing. New fields and types of event may be added.
  license: {name: MIT}
servers:
  - url: http://localhost:9527
# On loopback a read needs no token, unless server.auth is "all".
security: [{}, {bearer: []}]
paths:
  /:
    get:
      operationId: root
      summary: The WebSocket feed or, without an upgrade, the dashboard or a list of routes
      security: [{}, {bearer: []}, {queryToken: []}]
      parameters:
        - $ref: "#/components/parameters/instance"
        - $ref: "#/components/parameters/agent"
        - $ref: "#/components/parameters/type"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/dialect"
      responses:
        "101":
          description: One Event in each text frame, the first of them init unless a resume succeeds.
        "200":
          description: The dashboard if Accept names text/html, and otherwise a list of routes.
          content:
            text/html:
              schema: {type: string}
            text/plain:
              schema: {type: string}
        "400": {$ref: "#/components/responses/BadRequest"}
        "503": {$ref: "#/components/responses/TooManySubscribers"}
        default: {$ref: "#/components/responses/Refused"}
  /ws:
    get:
      operationId: websocket
      summary: The WebSocket feed
      security: [{}, {bearer: []}, {queryToken: []}]
      parameters:
        - $ref: "#/components/parameters/instance"
        - $ref: "#/components/parameters/agent"
        - $ref: "#/components/parameters/type"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/dialect"
      responses:
        "101":
          description: One Event in each text frame, the first of them init unless a resume succeeds.
        "400": {$ref: "#/components/responses/BadRequest"}
        "503": {$ref: "#/components/responses/TooManySubscribers"}
        default: {$ref: "#/components/responses/Refused"}
  /api/events:
    get:
      operationId: streamEvents
      summary: The feed as server-sent events
      security: [{}, {bearer: []}, {queryToken: []}]
      parameters:
        - $ref: "#/components/parameters/instance"
        - $ref: "#/components/parameters/agent"
        - $ref: "#/components/parameters/type"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/lastEventId"
        - $ref: "#/components/parameters/init"
        - $ref: "#/components/parameters/dialect"
      responses:
        "200":
          description: For each Event an id line with its seq, and a data line with its JSON.
          content:
            text/event-stream:
              schema: {type: string}
        "400": {$ref: "#/components/responses/BadRequest"}
        "503": {$ref: "#/components/responses/TooManySubscribers"}
        default: {$ref: "#/components/responses/Refused"}
  /api/instances:
    get:
      operationId: listInstances
      summary: The running instances
      parameters:
        - $ref: "#/components/parameters/instance"
        - $ref: "#/components/parameters/agent"
        - $ref: "#/components/parameters/resources"
        - $ref: "#/components/parameters/dialect"
      responses:
        "200":
          description: In the order of discovery.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Instance"}}
        "400": {$ref: "#/components/responses/BadRequest"}
        default: {$ref: "#/components/responses/Refused"}
  /api/instances/{id}:
    get:
      operationId: getInstance
      summary: One running instance
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/resources"
        - $ref: "#/components/parameters/dialect"
      responses:
        "200":
          description: The instance.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Instance"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Ambiguous"}
        default: {$ref: "#/components/responses/Refused"}
  /api/instances/{id}/stats:
    get:
      operationId: getStats
      summary: A running instance's totals
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/dialect"
      responses:
        "200":
          description: The totals.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Stats"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Ambiguous"}
        default: {$ref: "#/components/responses/Refused"}
  /api/instances/{id}/events:
    get:
      operationId: listEvents
      summary: The recent events of an instance, running or lost
      security: [{}, {bearer: []}, {queryToken: []}]
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/type"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/lastEventId"
        - $ref: "#/components/parameters/init"
        - $ref: "#/components/parameters/dialect"
      responses:
        "200":
          description: Oldest first, or a feed for a client that accepts text/event-stream.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Event"}}
            text/event-stream:
              schema: {type: string}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Ambiguous"}
        "503": {$ref: "#/components/responses/TooManySubscribers"}
        default: {$ref: "#/components/responses/Refused"}
  /api/instances/{id}/halt:
    post:
      operationId: halt
      summary: Hold an instance and its subagents at their next step
      description: One that is halted already stays as it is.
      security: [{bearer: []}]
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/dialect"
      responses:
        "200":
          description: The instance as it now stands.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Instance"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/CannotControl"}
        default: {$ref: "#/components/responses/Refused"}
  /api/instances/{id}/steer:
    post:
      operationId: steer
      summary: Give an instance a hint, and let it go on
      description: The hint goes to the model with the instance's next step.
      security: [{bearer: []}]
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/dialect"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              anyOf: [{required: [hint]}, {required: [text]}]
              properties:
                hint: {type: string, description: Up to 8 KiB of UTF-8.}
                text: {type: string, description: Another name for hint.}
      responses:
        "200":
          description: The instance as it now stands.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Instance"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/CannotControl"}
        default: {$ref: "#/components/responses/Refused"}
  /api/instances/{id}/resume:
    post:
      operationId: resume
      summary: Let a halted instance go on
      description: One that is not halted stays as it is.
      security: [{bearer: []}]
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/dialect"
      responses:
        "200":
          description: The instance as it now stands.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Instance"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Ambiguous"}
        default: {$ref: "#/components/responses/Refused"}
  /api/summary:
    get:
      operationId: getSummary
      summary: Totals over the running instances
      parameters:
        - $ref: "#/components/parameters/dialect"
      responses:
        "200":
          description: The totals.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Summary"}
        "400": {$ref: "#/components/responses/BadRequest"}
        default: {$ref: "#/components/responses/Refused"}
  /health:
    get:
      operationId: getHealth
      summary: Whether amp is running
      description: Answers every method alike.
      responses:
        "200":
          description: It is.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Health"}
        default: {$ref: "#/components/responses/Refused"}
  /api/doctor:
    get:
      operationId: getDoctor
      summary: What amp found and what it skipped
      responses:
        "200":
          description: The findings.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Doctor"}
        default: {$ref: "#/components/responses/Refused"}
  /api/openapi.yaml:
    get:
      operationId: getOpenAPIYAML
      summary: This document
      responses:
        "200":
          description: As YAML.
          content:
            application/yaml:
              schema: {type: string}
        default: {$ref: "#/components/responses/Refused"}
  /api/openapi.json:
    get:
      operationId: getOpenAPIJSON
      summary: This document
      responses:
        "200":
          description: As JSON.
          content:
            application/json:
              schema: {type: object}
        default: {$ref: "#/components/responses/Refused"}
  /api/shutdown:
    post:
      operationId: shutdown
      summary: Stop the daemon
      security: [{bearer: []}]
      parameters:
        - name: force
          in: query
          description: Stop even if agents reach their providers through amp.
          schema: {type: boolean, default: false}
      responses:
        "200":
          description: It is stopping.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/OK"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "409":
          description: Agents depend on it, and the error lists them.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Error"}
        default: {$ref: "#/components/responses/Refused"}
  /api/hooks/{agent}:
    post:
      operationId: reportHook
      summary: Report an agent's hook
      description: The body is the agent's own hook JSON, of up to 64 MiB. No path in it is opened.
      parameters:
        - {name: agent, in: path, required: true, description: The agent's type., schema: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"}}
        - {name: pid, in: query, description: The agent's process., schema: {type: integer, minimum: 0}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object}
      responses:
        "200":
          description: The instance shows it.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/HookReply"}
        "400": {$ref: "#/components/responses/BadRequest"}
        default: {$ref: "#/components/responses/Refused"}
  /api/events/codex-app:
    post:
      operationId: reportCodexApp
      summary: Report a notification of Codex's app server
      description: The body has a method and its params. One that is ignored gets no instanceId.
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object}
      responses:
        "200":
          description: The instance shows it.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/HookReply"}
        "400": {$ref: "#/components/responses/BadRequest"}
        default: {$ref: "#/components/responses/Refused"}
  /api/history/usage:
    get:
      operationId: historyUsage
      summary: Tokens and estimated cost, grouped
      security: [{bearer: []}]
      parameters:
        - {name: by, in: query, schema: {type: string, enum: [day, week, month, model, agent, project, branch, host, session], default: day}}
        - {name: split, in: query, description: Divides each row into parts., schema: {type: string, enum: [none, model, agent, project, host], default: none}}
        - $ref: "#/components/parameters/historySince"
        - $ref: "#/components/parameters/historyUntil"
        - $ref: "#/components/parameters/tz"
        - $ref: "#/components/parameters/historyAgent"
        - $ref: "#/components/parameters/historyHost"
        - $ref: "#/components/parameters/project"
        - $ref: "#/components/parameters/branch"
        - $ref: "#/components/parameters/model"
        - $ref: "#/components/parameters/session"
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 1000}}
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: A page of rows, and the totals of all pages.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/UsagePage"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Ambiguous"}
        "503": {$ref: "#/components/responses/NoHistory"}
        default: {$ref: "#/components/responses/Refused"}
  /api/history/sessions:
    get:
      operationId: historySessions
      summary: Stored sessions
      security: [{bearer: []}]
      parameters:
        - {name: sort, in: query, schema: {type: string, enum: [recent, cost, tokens], default: recent}}
        - $ref: "#/components/parameters/historySince"
        - $ref: "#/components/parameters/historyUntil"
        - $ref: "#/components/parameters/tz"
        - $ref: "#/components/parameters/historyAgent"
        - $ref: "#/components/parameters/historyHost"
        - $ref: "#/components/parameters/project"
        - $ref: "#/components/parameters/branch"
        - $ref: "#/components/parameters/model"
        - $ref: "#/components/parameters/session"
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: A page of sessions.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SessionPage"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Ambiguous"}
        "503": {$ref: "#/components/responses/NoHistory"}
        default: {$ref: "#/components/responses/Refused"}
  /api/history/sessions/{id}:
    get:
      operationId: historySession
      summary: One stored session
      security: [{bearer: []}]
      parameters:
        - $ref: "#/components/parameters/sessionId"
        - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: The session, subagents included.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Session"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Ambiguous"}
        "503": {$ref: "#/components/responses/NoHistory"}
        default: {$ref: "#/components/responses/Refused"}
  /api/history/sessions/{id}/records:
    get:
      operationId: historyRecords
      summary: A session's timeline
      security: [{bearer: []}]
      parameters:
        - $ref: "#/components/parameters/sessionId"
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 200}}
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: A page of records, oldest first. One of large records ends before the limit.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/TimelinePage"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Ambiguous"}
        "503": {$ref: "#/components/responses/NoHistory"}
        default: {$ref: "#/components/responses/Refused"}
  /api/history/search:
    get:
      operationId: historySearch
      summary: Search prompts, replies, commands and notes
      security: [{bearer: []}]
      parameters:
        - {name: q, in: query, required: true, description: Words and quoted phrases. Any text is valid., schema: {type: string, maxLength: 4096}}
        - {name: kind, in: query, schema: {type: string, enum: [all, prompt, reply, tool_call, note], default: all}}
        - $ref: "#/components/parameters/historySince"
        - $ref: "#/components/parameters/historyUntil"
        - $ref: "#/components/parameters/tz"
        - $ref: "#/components/parameters/historyAgent"
        - $ref: "#/components/parameters/historyHost"
        - $ref: "#/components/parameters/project"
        - $ref: "#/components/parameters/branch"
        - $ref: "#/components/parameters/model"
        - $ref: "#/components/parameters/session"
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 20}}
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: A page of hits, newest first. Matches count code points of the snippet.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SearchPage"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Ambiguous"}
        "503": {$ref: "#/components/responses/NoHistory"}
        default: {$ref: "#/components/responses/Refused"}
  /api/history/export:
    get:
      operationId: historyExport
      summary: Stored records as JSON lines
      security: [{bearer: []}]
      parameters:
        - $ref: "#/components/parameters/historySince"
        - $ref: "#/components/parameters/historyUntil"
        - $ref: "#/components/parameters/tz"
        - $ref: "#/components/parameters/historyAgent"
        - $ref: "#/components/parameters/historyHost"
        - $ref: "#/components/parameters/project"
        - $ref: "#/components/parameters/branch"
        - $ref: "#/components/parameters/model"
        - $ref: "#/components/parameters/session"
        - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: >-
            The line {"format":"amp-history","version":1}, a line for each record, and the line
            {"complete":true,"records":N}, without which the export is not whole.
          content:
            application/x-ndjson:
              schema: {type: string}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Ambiguous"}
        "503": {$ref: "#/components/responses/NoHistory"}
        default: {$ref: "#/components/responses/Refused"}
  /api/history/status:
    get:
      operationId: historyStatus
      summary: The import's progress
      security: [{bearer: []}]
      responses:
        "200":
          description: The progress, at once.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Progress"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "503": {$ref: "#/components/responses/NoHistory"}
        default: {$ref: "#/components/responses/Refused"}
  /api/history/prices:
    get:
      operationId: historyPrices
      summary: Prices, and the stored models that have none
      security: [{bearer: []}]
      parameters:
        - {name: model, in: query, description: Only the present price of this model., schema: {type: string}}
        - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: Rates are dollars per million tokens.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/PriceList"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "503": {$ref: "#/components/responses/NoHistory"}
        default: {$ref: "#/components/responses/Refused"}
  /api/history/prices/update:
    post:
      operationId: updatePrices
      summary: Fetch the public price list
      security: [{bearer: []}]
      responses:
        "200":
          description: What changed.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/PriceReport"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "502":
          description: The list could not be fetched, read or saved.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Error"}
        "503": {$ref: "#/components/responses/NoHistory"}
        default: {$ref: "#/components/responses/Refused"}
  /api/history/prune:
    post:
      operationId: pruneHistory
      summary: Delete stored records for good
      security: [{bearer: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              description: It needs before or session, and may have no other fields than these.
              type: object
              properties:
                before: {description: A time as since takes it., oneOf: [{type: string}, {type: integer}]}
                tz: {type: string}
                session: {type: string}
                dryRun: {type: boolean}
      responses:
        "200":
          description: What was deleted or, in a dry run, would be.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Pruned"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Ambiguous"}
        "503": {$ref: "#/components/responses/NoHistory"}
        default: {$ref: "#/components/responses/Refused"}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: What "amp token" prints.}
    queryToken: {type: apiKey, in: query, name: token, description: The same token where a browser cannot set a header.}
    projectKey: {type: apiKey, in: header, name: X-API-Key, description: A project's key. It reaches only that project's sessions.}
    queryProjectKey: {type: apiKey, in: query, name: apiKey, description: The same key where a client cannot set a header.}
    masterKey: {type: apiKey, in: header, name: X-Master-Key, description: The value of server.masterKey.}
  parameters:
    id:
      name: id
      in: path
      required: true
      description: An instance id, or an unambiguous prefix of one.
      schema: {type: string}
    dialect:
      name: dialect
      in: query
      description: >-
        The default is server.dialect. The schemas here describe "amp". With "0.2" a State is a LegacyState, the data of
        token_usage is a LegacySettlement, and there are token_update events, whose data is a LegacyTokenUpdate.
      schema: {type: string, enum: [amp, "0.2"]}
    instance:
      name: instance
      in: query
      explode: false
      description: Only these whole instance ids.
      schema: {type: array, maxItems: 256, items: {type: string}}
    agent:
      name: agent
      in: query
      explode: false
      description: Only instances of these agent types.
      schema: {type: array, maxItems: 256, items: {type: string}}
    type:
      name: type
      in: query
      explode: false
      description: Only these types of event.
      schema: {type: array, maxItems: 256, items: {type: string}}
    since:
      name: since
      in: query
      description: Only the events after this seq.
      schema: {type: integer, format: int64, minimum: 0}
    lastEventId:
      name: Last-Event-ID
      in: header
      description: Takes the place of since.
      schema: {type: integer, format: int64, minimum: 0}
    limit:
      name: limit
      in: query
      description: The latest so many events or, with since, the first so many. 0 is all.
      schema: {type: integer, minimum: 0, default: 1000}
    init:
      name: init
      in: query
      description: Open the feed with an init event.
      schema: {type: boolean, default: false}
    resources:
      name: resources
      in: query
      description: Sample CPU and memory.
      schema: {type: boolean, default: false}
    sessionId:
      name: id
      in: path
      required: true
      description: A session id, or an unambiguous prefix of one. On a hub, @HOST may follow.
      schema: {type: string}
    historySince:
      name: since
      in: query
      description: A date, today, yesterday, a span back from now such as 7d, an RFC 3339 time, or Unix milliseconds.
      schema: {type: string}
    historyUntil:
      name: until
      in: query
      description: As since. A day is included, and an instant is not.
      schema: {type: string}
    tz:
      name: tz
      in: query
      description: An IANA name or an offset. The default is the daemon's zone.
      schema: {type: string}
    historyAgent:
      name: agent
      in: query
      description: An agent type.
      schema: {type: string}
    project:
      name: project
      in: query
      description: A project's folder, or the last elements of its path.
      schema: {type: string}
    historyHost:
      name: host
      in: query
      description: A machine that forwards to this hub, or local for what was not forwarded.
      schema: {type: string}
    branch:
      name: branch
      in: query
      description: A git branch.
      schema: {type: string}
    model:
      name: model
      in: query
      description: A model's whole name.
      schema: {type: string}
    session:
      name: session
      in: query
      description: A session id, or an unambiguous prefix of one.
      schema: {type: string}
    cursor:
      name: cursor
      in: query
      description: The next of the page before.
      schema: {type: string}
    wait:
      name: wait
      in: query
      description: Wait until the import has caught up.
      schema: {type: boolean, default: true}
  responses:
    NoHistory:
      description: History is off, or cannot be opened, read or written. The error says why.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    BadRequest:
      description: A parameter is bad, and the error names it.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    NotFound:
      description: There is no such instance or session.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Ambiguous:
      description: The prefix begins several ids.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    CannotControl:
      description: The instance is not haltable, and the error says how to make it so. Or the prefix begins several ids.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    TooManySubscribers:
      description: The limit of open feeds is reached.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Refused:
      description: 401 for a missing token, 403 for a foreign Host or Origin, or another failure.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
  schemas:
    Event:
      oneOf:
        - {$ref: "#/components/schemas/InitEvent"}
        - {$ref: "#/components/schemas/InstanceDiscoveredEvent"}
        - {$ref: "#/components/schemas/InstanceLostEvent"}
        - {$ref: "#/components/schemas/StateChangeEvent"}
        - {$ref: "#/components/schemas/MessageEvent"}
        - {$ref: "#/components/schemas/ToolCallEvent"}
        - {$ref: "#/components/schemas/ToolResultEvent"}
        - {$ref: "#/components/schemas/TokenUsageEvent"}
        - {$ref: "#/components/schemas/CompletedEvent"}
        - {$ref: "#/components/schemas/ErrorEvent"}
        - {$ref: "#/components/schemas/QuotaEvent"}
        - {$ref: "#/components/schemas/LoopDetectedEvent"}
        - {$ref: "#/components/schemas/BudgetExceededEvent"}
        - {$ref: "#/components/schemas/InterventionEvent"}
      discriminator:
        propertyName: type
        mapping:
          init: "#/components/schemas/InitEvent"
          instance_discovered: "#/components/schemas/InstanceDiscoveredEvent"
          instance_lost: "#/components/schemas/InstanceLostEvent"
          state_change: "#/components/schemas/StateChangeEvent"
          message: "#/components/schemas/MessageEvent"
          tool_call: "#/components/schemas/ToolCallEvent"
          tool_result: "#/components/schemas/ToolResultEvent"
          token_usage: "#/components/schemas/TokenUsageEvent"
          completed: "#/components/schemas/CompletedEvent"
          error: "#/components/schemas/ErrorEvent"
          quota: "#/components/schemas/QuotaEvent"
          loop_detected: "#/components/schemas/LoopDetectedEvent"
          budget_exceeded: "#/components/schemas/BudgetExceededEvent"
          intervention: "#/components/schemas/InterventionEvent"
    Envelope:
      description: What every event has.
      type: object
      required: [seq, timestamp]
      properties:
        seq: {type: integer, format: int64, description: "Rises by one with each event, and is higher after a restart."}
        instanceId: {type: string}
        sessionId: {type: string}
        timestamp: {$ref: "#/components/schemas/Millis"}
    InitEvent:
      allOf: [{$ref: "#/components/schemas/Envelope"}]
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [init]}
        data: {$ref: "#/components/schemas/Snapshot"}
    InstanceDiscoveredEvent:
      allOf: [{$ref: "#/components/schemas/Envelope"}]
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [instance_discovered]}
        data: {$ref: "#/components/schemas/Instance"}
    InstanceLostEvent:
      allOf: [{$ref: "#/components/schemas/Envelope"}]
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [instance_lost]}
        data: {$ref: "#/components/schemas/InstanceLost"}
    StateChangeEvent:
      allOf: [{$ref: "#/components/schemas/Envelope"}]
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [state_change]}
        data: {$ref: "#/components/schemas/StateChange"}
    MessageEvent:
      allOf: [{$ref: "#/components/schemas/Envelope"}]
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [message]}
        data: {$ref: "#/components/schemas/Message"}
    ToolCallEvent:
      allOf: [{$ref: "#/components/schemas/Envelope"}]
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [tool_call]}
        data: {$ref: "#/components/schemas/ToolCall"}
    ToolResultEvent:
      allOf: [{$ref: "#/components/schemas/Envelope"}]
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [tool_result]}
        data: {$ref: "#/components/schemas/ToolCall"}
    TokenUsageEvent:
      allOf: [{$ref: "#/components/schemas/Envelope"}]
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [token_usage]}
        data: {$ref: "#/components/schemas/TokenUsage"}
    CompletedEvent:
      allOf: [{$ref: "#/components/schemas/Envelope"}]
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [completed]}
        data: {$ref: "#/components/schemas/Completion"}
    ErrorEvent:
      allOf: [{$ref: "#/components/schemas/Envelope"}]
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [error]}
        data: {$ref: "#/components/schemas/AgentError"}
    QuotaEvent:
      allOf: [{$ref: "#/components/schemas/Envelope"}]
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [quota]}
        data: {$ref: "#/components/schemas/Quota"}
    LoopDetectedEvent:
      allOf: [{$ref: "#/components/schemas/Envelope"}]
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [loop_detected]}
        data: {$ref: "#/components/schemas/Loop"}
    BudgetExceededEvent:
      allOf: [{$ref: "#/components/schemas/Envelope"}]
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [budget_exceeded]}
        data: {$ref: "#/components/schemas/Budget"}
    InterventionEvent:
      allOf: [{$ref: "#/components/schemas/Envelope"}]
      type: object
      required: [type, data]
      properties:
        type: {type: string, enum: [intervention]}
        data: {$ref: "#/components/schemas/Intervention"}
    Millis: {type: integer, format: int64, description: Unix milliseconds.}
    State: {type: string, enum: [idle, thinking, executing, waiting, completed, stopped]}
    Reason: {type: string, enum: [permission, question, halted, interrupted, failed]}
    AgentKind: {type: string, enum: [cli, app]}
    Snapshot:
      description: The instances as they stood after the event's seq.
      type: object
      required: [instances, summary]
      properties:
        instances: {type: array, items: {$ref: "#/components/schemas/Instance"}}
        summary: {$ref: "#/components/schemas/Summary"}
    Instance:
      description: One running agent.
      type: object
      required: [id, type, kind, displayName, state, stateChangedAt, haltable, stats, currentTaskTokens, session, discoveredAt, lastActivityAt]
      properties:
        id: {type: string}
        type: {type: string}
        kind: {$ref: "#/components/schemas/AgentKind"}
        displayName: {type: string}
        pid: {type: integer, format: int64}
        projectPath: {type: string}
        sessionId: {type: string}
        watchPath: {type: string}
        state: {$ref: "#/components/schemas/State"}
        reason: {$ref: "#/components/schemas/Reason"}
        guessed: {type: boolean, description: "The state is inferred from weak signs."}
        stateChangedAt: {$ref: "#/components/schemas/Millis"}
        hookManaged: {type: boolean, description: "One of its hooks has reached amp."}
        proxied: {type: boolean, description: "One of its requests has passed through amp."}
        tenant: {type: string, description: "The id of the project that reports it. Absent for the owner's."}
        host: {type: string, description: "The machine that forwards it to this hub. Absent for this machine's."}
        stale: {type: boolean, description: "Its host is silent, so this is how it stood at staleSince."}
        staleSince: {$ref: "#/components/schemas/Millis"}
        haltable: {type: boolean, description: "A request of its session, a hook with the token or a span with a key has reached amp."}
        halt: {$ref: "#/components/schemas/Halt"}
        title: {type: string}
        branch: {type: string}
        model: {type: string}
        version: {type: string}
        activity: {type: string, description: "The tool call that is running or asking for permission."}
        subagents: {type: array, items: {$ref: "#/components/schemas/Subagent"}}
        context: {$ref: "#/components/schemas/Context"}
        terminal: {$ref: "#/components/schemas/Terminal"}
        resources: {$ref: "#/components/schemas/Resources"}
        stats: {$ref: "#/components/schemas/Stats"}
        currentTaskTokens: {$ref: "#/components/schemas/Bucket"}
        session: {$ref: "#/components/schemas/Conversation"}
        discoveredAt: {$ref: "#/components/schemas/Millis"}
        lastActivityAt: {$ref: "#/components/schemas/Millis"}
    Usage:
      description: Tokens in disjoint buckets, and their cost.
      type: object
      required: [inputTokens, cacheReadTokens, cacheWriteTokens, outputTokens, reasoningTokens, totalTokens, costUsd, costKnown]
      properties:
        inputTokens: {type: integer, format: int64, description: "Uncached input."}
        cacheReadTokens: {type: integer, format: int64}
        cacheWriteTokens: {type: integer, format: int64}
        outputTokens: {type: integer, format: int64}
        reasoningTokens: {type: integer, format: int64, description: "Part of outputTokens."}
        totalTokens: {type: integer, format: int64, description: "Input, cache read, cache write and output."}
        costUsd: {type: number, nullable: true, description: "Null when nothing could be priced."}
        costKnown: {type: boolean, description: "False when costUsd leaves out a call."}
    Stats:
      description: An instance's totals, subagents included.
      allOf: [{$ref: "#/components/schemas/Usage"}]
      type: object
      required: [usageKnown, promptTokens, completionTokens, toolCallCount, toolErrorCount, messageCount, requestCount, tokensPerMinute, burnUsdPerHour, durationMs]
      properties:
        usageKnown: {type: boolean, description: "False when a model call came with no usage."}
        promptTokens: {type: integer, format: int64}
        completionTokens: {type: integer, format: int64}
        toolCallCount: {type: integer, format: int64}
        toolErrorCount: {type: integer, format: int64}
        messageCount: {type: integer, format: int64}
        requestCount: {type: integer, format: int64, description: "Model calls."}
        tokensPerMinute: {type: integer, format: int64, description: Over the last ten minutes.}
        burnUsdPerHour: {type: number, nullable: true, description: "Over the last ten minutes, or null if a call of that time has no price."}
        durationMs: {type: integer, format: int64}
    Bucket:
      description: Tokens as prompt and completion.
      type: object
      required: [promptTokens, completionTokens, totalTokens]
      properties:
        promptTokens: {type: integer, format: int64, description: "Includes cache reads and writes."}
        completionTokens: {type: integer, format: int64}
        totalTokens: {type: integer, format: int64}
        cachedPromptTokens: {type: integer, format: int64}
        reasoningTokens: {type: integer, format: int64}
        updatedAt: {$ref: "#/components/schemas/Millis"}
    Conversation:
      description: The last 100 messages and 200 tool calls, oldest first.
      type: object
      required: [id, startTime, lastActivity, messages, toolCalls]
      properties:
        id: {type: string}
        startTime: {$ref: "#/components/schemas/Millis"}
        lastActivity: {$ref: "#/components/schemas/Millis"}
        messages: {type: array, items: {$ref: "#/components/schemas/Message"}}
        toolCalls: {type: array, items: {$ref: "#/components/schemas/ToolCall"}}
    Subagent:
      type: object
      required: [id, state, totalTokens, startedAt]
      properties:
        id: {type: string}
        parent: {type: string}
        role: {type: string}
        title: {type: string}
        model: {type: string}
        state: {$ref: "#/components/schemas/State"}
        totalTokens: {type: integer, format: int64}
        startedAt: {$ref: "#/components/schemas/Millis"}
    Context:
      description: How full the model's context was at the latest request.
      type: object
      required: [usedTokens]
      properties:
        usedTokens: {type: integer, format: int64}
        windowTokens: {type: integer, format: int64}
        percent: {type: number}
        guessed: {type: boolean}
    Terminal:
      type: object
      properties:
        tty: {type: string}
        tmux: {type: string, description: "The pane, as a tmux target."}
    Resources:
      description: What a process and its descendants use.
      type: object
      required: [cpuPercent, memoryBytes, processes]
      properties:
        cpuPercent: {type: number, description: "100 is one busy core."}
        memoryBytes: {type: integer, format: int64}
        processes: {type: integer, format: int64}
    Summary:
      description: Totals over the running instances.
      allOf: [{$ref: "#/components/schemas/Usage"}]
      type: object
      required: [totalInstances, activeInstances, totalToolCalls, totalMessages, byType, byState, quota]
      properties:
        totalInstances: {type: integer, format: int64}
        staleInstances: {type: integer, format: int64, description: "On silent hosts. They count as neither active nor in any state."}
        activeInstances: {type: integer, format: int64, description: "Neither completed nor stopped."}
        totalToolCalls: {type: integer, format: int64}
        totalMessages: {type: integer, format: int64}
        byType: {type: object, additionalProperties: {$ref: "#/components/schemas/TypeSummary"}}
        byState: {type: object, additionalProperties: {type: integer, format: int64}, description: "Every state, zeros included."}
        quota: {type: array, items: {$ref: "#/components/schemas/QuotaReading"}, description: "Also from instances that have exited."}
    TypeSummary:
      type: object
      required: [count, tokens]
      properties:
        count: {type: integer, format: int64}
        tokens: {type: integer, format: int64}
    InstanceLost:
      type: object
      required: [type, displayName, reason, stats]
      properties:
        type: {type: string}
        displayName: {type: string}
        reason: {type: string, enum: [process_exited, session_ended, timed_out, merged, host_silent, unlisted]}
        stats: {$ref: "#/components/schemas/Stats"}
    StateChange:
      type: object
      required: [previousState, newState, agentType, agentKind, currentTaskTokens]
      properties:
        previousState: {$ref: "#/components/schemas/State"}
        newState: {$ref: "#/components/schemas/State"}
        reason: {$ref: "#/components/schemas/Reason"}
        guessed: {type: boolean}
        stale: {type: boolean, description: "Its host is silent. When only this changes, both states are equal."}
        activity: {type: string}
        agentType: {type: string}
        agentKind: {$ref: "#/components/schemas/AgentKind"}
        project: {type: string}
        currentTaskTokens: {$ref: "#/components/schemas/Bucket"}
    Message:
      type: object
      required: [role, contentPreview, timestamp]
      properties:
        role: {type: string, enum: [user, assistant, system]}
        contentPreview: {type: string}
        timestamp: {$ref: "#/components/schemas/Millis"}
    ToolCall:
      description: A call and its result have the same id.
      type: object
      required: [name, inputPreview, timestamp, status]
      properties:
        id: {type: string}
        name: {type: string}
        inputPreview: {type: string}
        summary: {type: string}
        subagent: {type: string}
        timestamp: {$ref: "#/components/schemas/Millis"}
        status: {type: string, enum: [pending, success, error]}
        outcome: {type: string, enum: [succeeded, failed, interrupted, denied]}
        durationMs: {type: integer, format: int64}
        exitCode: {type: integer, format: int64}
        outputPreview: {type: string}
    TokenUsage:
      description: What one model call added, or a correction to it.
      allOf: [{$ref: "#/components/schemas/Usage"}]
      type: object
      required: [settlementId, settledTokens, reason]
      properties:
        settlementId: {type: string, description: "Different in every event."}
        settledTokens: {$ref: "#/components/schemas/Bucket"}
        reason: {type: string}
        model: {type: string}
        requestId: {type: string}
        purpose: {type: string}
        subagent: {type: string}
        firstTokenMs: {type: integer, format: int64, description: "The time to the first token, where the proxy saw the call."}
    Completion:
      type: object
      required: [reason, agentType, durationMs, usage]
      properties:
        reason: {type: string}
        session_id: {type: string}
        agentType: {type: string}
        durationMs: {type: integer, format: int64}
        usage: {$ref: "#/components/schemas/Usage"}
    AgentError:
      description: A failure that an agent met.
      type: object
      required: [message, fatal]
      properties:
        message: {type: string}
        fatal: {type: boolean, description: "It ended the turn."}
        subagent: {type: string}
    Quota:
      description: How much of a provider's rate limits is used.
      type: object
      required: [provider, windows]
      properties:
        provider: {type: string}
        plan: {type: string}
        windows: {type: array, items: {$ref: "#/components/schemas/QuotaWindow"}}
    QuotaReading:
      description: A provider's latest quota.
      allOf: [{$ref: "#/components/schemas/Quota"}]
      type: object
      required: [agentType, readAt]
      properties:
        agentType: {type: string, description: "The type of the instance that it was read from."}
        readAt: {$ref: "#/components/schemas/Millis"}
        host: {type: string, description: "On a hub, the machine that it was read on."}
    QuotaWindow:
      type: object
      required: [windowMinutes, usedPercent]
      properties:
        windowMinutes: {type: integer, format: int64}
        usedPercent: {type: number}
        resetsAt: {$ref: "#/components/schemas/Millis"}
    LegacyState: {type: string, enum: [idle, task_start, thinking, executing, waiting_input, completed, interrupted, failed, stopped]}
    Halt:
      description: Why and since when an instance is held.
      type: object
      required: [cause, since]
      properties:
        cause: {type: string, enum: [user, loop, budget]}
        summary: {type: string}
        since: {$ref: "#/components/schemas/Millis"}
        loop: {$ref: "#/components/schemas/Loop"}
    Loop:
      type: object
      required: [pattern, count, summary, evidence, halted]
      properties:
        pattern: {type: string, enum: [repeat, cycle, same_error]}
        count: {type: integer, format: int64, description: How many times round it has gone.}
        summary: {type: string}
        subagent: {type: string}
        evidence: {type: array, items: {$ref: "#/components/schemas/ToolCall"}, description: "The calls, oldest first."}
        halted: {type: boolean, description: amp holds the agent for it.}
    Budget:
      type: object
      required: [level, scope, unit, limit, used, summary, halted]
      properties:
        level: {type: string, enum: [warning, exceeded, unpriced]}
        scope: {type: string, enum: [session, project, day]}
        unit: {type: string, enum: [usd, tokens]}
        limit: {type: number}
        used: {type: number}
        model: {type: string, description: The one that has no price.}
        summary: {type: string}
        halted: {type: boolean, description: amp holds the agent for it.}
    Intervention:
      type: object
      required: [action, cause]
      properties:
        action: {type: string, enum: [halt, steer, resume, hint_sent, turn_ended]}
        cause: {type: string, enum: [user, loop, budget, limit]}
        text: {type: string, description: "A preview of the hint, or why the agent was halted."}
        via: {type: string, enum: [hook, proxy, socket, poll], description: How the hint went.}
    LegacyTokenUpdate:
      description: The running turn's tokens have grown, or have been settled.
      type: object
      required: [updateKind, deltaTokens, currentTaskTokens]
      properties:
        updateKind: {type: string, enum: [delta, reset]}
        deltaTokens: {$ref: "#/components/schemas/Bucket"}
        currentTaskTokens: {$ref: "#/components/schemas/Bucket"}
    LegacySettlement:
      description: The tokens of a turn, or of a call between turns.
      type: object
      required: [settlementId, settledTokens, totalTokens, reason]
      properties:
        settlementId: {type: string}
        settledTokens: {$ref: "#/components/schemas/Bucket"}
        totalTokens: {type: integer, format: int64}
        reason: {type: string}
    Health:
      type: object
      required: [status, timestamp, service, version, pid, uptime]
      properties:
        status: {type: string, enum: [ok]}
        timestamp: {$ref: "#/components/schemas/Millis"}
        service: {type: string, enum: [amp]}
        version: {type: string}
        pid: {type: integer, format: int64}
        uptime: {type: integer, format: int64, description: "Seconds."}
        label: {type: string}
    Doctor:
      type: object
      required: [findings]
      properties:
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
    Finding:
      type: object
      required: [subject, problem, message]
      properties:
        subject: {type: string}
        problem: {type: boolean}
        message: {type: string}
        advice: {type: string}
    HookReply:
      type: object
      required: [ok]
      properties:
        ok: {type: boolean}
        event: {type: string, description: The payload's hook_event_name.}
        instanceId: {type: string}
        continue: {type: boolean, description: False if the agent may not go on.}
        stopReason: {type: string}
        hookSpecificOutput: {type: object, additionalProperties: {type: string}}
    UsageTotals:
      type: object
      allOf: [{$ref: "#/components/schemas/Usage"}]
      required: [requests, unpricedModels]
      properties:
        requests: {type: integer, format: int64}
        unmeasuredRequests: {type: integer, format: int64}
        unpricedModels: {type: array, items: {type: string}}
    UsageRow:
      type: object
      allOf: [{$ref: "#/components/schemas/Usage"}]
      required: [key, requests]
      properties:
        key: {type: string}
        requests: {type: integer, format: int64}
        unmeasuredRequests: {type: integer, format: int64}
        parts: {type: array, description: "With split: the row's parts, the costliest first.", items: {$ref: "#/components/schemas/UsageRow"}}
    UsagePage:
      type: object
      required: [totals, rows]
      properties:
        totals: {$ref: "#/components/schemas/UsageTotals"}
        rows: {type: array, items: {$ref: "#/components/schemas/UsageRow"}}
        prunedBefore: {$ref: "#/components/schemas/Millis"}
        next: {type: string}
    Session:
      type: object
      allOf: [{$ref: "#/components/schemas/Usage"}]
      required: [id, agent, project, prompts, toolCalls, toolErrors, requests]
      properties:
        id: {type: string}
        agent: {type: string}
        tenant: {type: string}
        host: {type: string}
        title: {type: string}
        project: {type: string}
        folder: {type: string}
        branch: {type: string}
        model: {type: string}
        version: {type: string}
        forkedFrom: {type: string}
        startedAt: {$ref: "#/components/schemas/Millis"}
        endedAt: {$ref: "#/components/schemas/Millis"}
        prompts: {type: integer, format: int64}
        toolCalls: {type: integer, format: int64}
        toolErrors: {type: integer, format: int64}
        uuid: {type: string, description: Names it even where another has its id.}
        status: {type: string, enum: [active, success, failure, timeout], description: How its last turn stands.}
        loops: {type: integer, description: How many the guard found.}
        reachedAt: {$ref: "#/components/schemas/Millis"}
        firstPrompt: {type: string, description: "The start of the first prompt, if the session has no title."}
        countsOnly: {type: boolean, description: "Only model calls are stored, so prompts, toolCalls and toolErrors are unknown."}
        requests: {type: integer, format: int64}
        unmeasuredRequests: {type: integer, format: int64}
    SessionPage:
      type: object
      required: [sessions]
      properties:
        sessions: {type: array, items: {$ref: "#/components/schemas/Session"}}
        next: {type: string}
    SessionKey:
      type: object
      properties:
        tenant: {type: string}
        host: {type: string}
        agent: {type: string}
        id: {type: string}
    SessionInfo:
      type: object
      properties:
        title: {type: string}
        project: {type: string}
        branch: {type: string}
        model: {type: string}
        version: {type: string}
        contextWindow: {type: integer, format: int64}
        contextWindowGuessed: {type: boolean}
        forkedFrom: {type: string}
        role: {type: string}
        parentSubagent: {type: string}
    Tokens:
      type: object
      properties:
        input: {type: integer, format: int64}
        cacheRead: {type: integer, format: int64}
        cacheWrite: {type: integer, format: int64}
        cacheWrite1h: {type: integer, format: int64}
        output: {type: integer, format: int64}
        reasoning: {type: integer, format: int64}
    ModelCall:
      type: object
      properties:
        requestId: {type: string}
        provider: {type: string}
        model: {type: string}
        tokens: {$ref: "#/components/schemas/Tokens"}
        purpose: {type: string}
        branch: {type: string}
        localId: {type: boolean}
        superseded: {type: boolean}
        firstToken: {type: integer, format: int64, description: Nanoseconds.}
        serviceTier: {type: string}
        speed: {type: string}
        region: {type: string}
        webSearches: {type: integer, format: int64}
    ToolUse:
      type: object
      properties:
        input: {type: string}
        summary: {type: string}
        output: {type: string}
        exitCode: {type: integer}
    TimelineRecord:
      type: object
      required: [kind, session]
      properties:
        kind: {type: string}
        id: {type: string}
        parent: {type: string}
        session: {$ref: "#/components/schemas/SessionKey"}
        subagent: {type: string}
        copied: {type: boolean}
        fallback: {type: boolean}
        source: {type: integer, description: "A sum of 1 (file), 2 (control channel), 4 (hook), 8 (proxy) and 16 (guard)."}
        start: {type: string, format: date-time}
        end: {type: string, format: date-time}
        name: {type: string}
        text: {type: string}
        outcome: {type: string}
        info: {$ref: "#/components/schemas/SessionInfo"}
        call: {$ref: "#/components/schemas/ModelCall"}
        tool: {$ref: "#/components/schemas/ToolUse"}
        attrs: {type: object, additionalProperties: {type: string}}
        costUsd: {type: number}
    TimelinePage:
      type: object
      required: [records]
      properties:
        records: {type: array, items: {$ref: "#/components/schemas/TimelineRecord"}}
        next: {type: string}
    Match:
      type: object
      required: [start, end]
      properties:
        start: {type: integer}
        end: {type: integer}
    Hit:
      type: object
      required: [session, agent, project, time, kind, id, snippet, matches]
      properties:
        session: {type: string}
        sessionUuid: {type: string, description: Names the session even where another has its id.}
        subagent: {type: string}
        agent: {type: string}
        host: {type: string}
        project: {type: string}
        time: {$ref: "#/components/schemas/Millis"}
        kind: {type: string}
        id: {type: string}
        name: {type: string}
        snippet: {type: string}
        matches: {type: array, items: {$ref: "#/components/schemas/Match"}}
    SearchPage:
      type: object
      required: [hits]
      properties:
        hits: {type: array, items: {$ref: "#/components/schemas/Hit"}}
        next: {type: string}
    Progress:
      type: object
      required: [importing, filesDone, files, bytesDone, bytes]
      properties:
        importing: {type: boolean}
        depth: {type: string}
        filesDone: {type: integer}
        files: {type: integer}
        bytesDone: {type: integer, format: int64}
        bytes: {type: integer, format: int64}
        unread: {type: array, items: {type: string}}
        priceFault: {type: string}
    LongRates:
      type: object
      required: [above, input, output]
      properties:
        above: {type: integer, format: int64}
        input: {type: number}
        output: {type: number}
        cacheRead: {type: number}
        cacheWrite: {type: number}
        cacheWrite1h: {type: number}
    PriceSchedule:
      type: object
      required: [input, output]
      properties:
        input: {type: number}
        output: {type: number}
        cacheRead: {type: number}
        cacheWrite: {type: number}
        cacheWrite1h: {type: number}
        long: {type: array, items: {$ref: "#/components/schemas/LongRates"}}
    PriceEntry:
      type: object
      required: [input, output]
      properties:
        model: {type: string}
        source: {type: string}
        from: {type: string, format: date-time}
        input: {type: number}
        output: {type: number}
        cacheRead: {type: number}
        cacheWrite: {type: number}
        cacheWrite1h: {type: number}
        long: {type: array, items: {$ref: "#/components/schemas/LongRates"}}
        tiers: {type: object, additionalProperties: {$ref: "#/components/schemas/PriceSchedule"}}
        fast: {type: number}
        regions: {type: object, additionalProperties: {type: number}}
        webSearch: {type: number}
    PriceList:
      type: object
      required: [prices, unpriced]
      properties:
        prices: {type: array, items: {$ref: "#/components/schemas/PriceEntry"}}
        unpriced: {type: array, items: {type: string}}
        missingRates: {type: object, additionalProperties: {type: array, items: {type: string}}}
        updatedAt: {$ref: "#/components/schemas/Millis"}
    PriceReport:
      type: object
      required: [added, changed, unchanged, skipped, implausible, updatedAt]
      properties:
        added: {type: array, items: {type: string}}
        changed: {type: array, items: {type: string}}
        unchanged: {type: integer}
        skipped: {type: integer}
        implausible: {type: integer}
        updatedAt: {type: string, format: date-time}
    Pruned:
      type: object
      required: [sessions, records, requests]
      properties:
        sessions: {type: integer, format: int64}
        records: {type: integer, format: int64}
        requests: {type: integer, format: int64}
        dryRun: {type: boolean}
        prunedBefore: {$ref: "#/components/schemas/Millis"}
    OK:
      type: object
      required: [ok]
      properties:
        ok: {type: boolean}
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
        matches: {type: array, items: {type: string}, description: "The ids that an ambiguous prefix begins."}
        dependents: {type: array, items: {type: string}, description: "The agents that a shutdown would cut off."}
