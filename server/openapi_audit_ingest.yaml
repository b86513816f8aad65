paths:
  /api/ingest:
    post:
      operationId: ingestLog
      summary: Add a raw log to history
      security: &uploader [{}, {bearer: []}, {projectKey: []}, {queryProjectKey: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf: [{$ref: "#/components/schemas/RawLog"}]
              properties:
                merge_session_id: {type: string, description: The session to merge the log into.}
      responses: &ingested
        "200":
          description: History has what was new in the log.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/IngestResult"}
        default: {$ref: "#/components/responses/IngestRefused"}
  /api/import/mcp:
    post:
      operationId: importLogs
      summary: Import canonical logs as one session
      security: *uploader
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [files]
              properties:
                files:
                  type: array
                  minItems: 1
                  maxItems: 1000
                  items:
                    type: object
                    required: [content]
                    properties:
                      name: {type: string}
                      content: {type: string, description: "Lines of events, an array of them, a log or an export."}
      responses:
        "200":
          description: The session and its import set.
          content:
            application/json:
              schema:
                allOf: [{$ref: "#/components/schemas/BadLines"}]
                required: [import_set_id, sessions, rejected_files, accepted_file_count, total_event_count, inserted, guidance]
                properties:
                  import_set_id: {type: string}
                  sessions: {type: array, items: {$ref: "#/components/schemas/AuditSummary"}}
                  rejected_files: {$ref: "#/components/schemas/RejectedFiles"}
                  accepted_file_count: {type: integer}
                  total_event_count: {type: integer}
                  inserted: {type: integer}
                  guidance: {type: string}
        default: {$ref: "#/components/responses/IngestRefused"}
  /api/import/raw-merge:
    post:
      operationId: mergeIntoImportSet
      summary: Merge a raw log into an imported session
      security: *uploader
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf: [{$ref: "#/components/schemas/RawLog"}]
              required: [import_set_id, target_session_id]
              properties:
                import_set_id: {type: string}
                target_session_id: {type: string}
      responses: *ingested
  /api/sessions/{key}/raw/{name}:
    get:
      operationId: rawInput
      summary: A log as it was ingested, redacted
      security: [{bearer: []}, {projectKey: []}, {queryProjectKey: []}]
      parameters:
        - {name: key, in: path, required: true, schema: {type: string}}
        - {name: name, in: path, required: true, description: The end of an ingest's raw_path., schema: {type: string}}
      responses:
        "200":
          description: The log.
          content:
            text/plain:
              schema: {type: string}
        default: {$ref: "#/components/responses/IngestRefused"}
components:
  responses:
    IngestRefused:
      description: Bad input (400), a wrong key (401), a session that needs a key (403), no such session, set or input (404), or too large a body (413).
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: {type: string}
              code: {type: string, enum: [canonical_log], description: The log is for /api/import/mcp.}
              rejected_files: {$ref: "#/components/schemas/RejectedFiles"}
  schemas:
    RawLog:
      type: object
      required: [raw]
      properties:
        raw: {type: string}
        adapter: {type: string, default: auto, examples: [auto, codex_jsonl, cursor_raw, claude_code_transcript, claude_code_jsonl]}
        dedupe: {type: boolean, default: true}
    RejectedFiles:
      type: array
      items:
        type: object
        required: [name, error]
        properties:
          name: {type: string}
          error: {type: string}
    BadLines:
      type: object
      properties:
        bad_line_count: {type: integer}
        bad_lines:
          type: array
          maxItems: 100
          items:
            type: object
            required: [line, error]
            properties:
              file: {type: string}
              line: {type: integer}
              error: {type: string}
    IngestResult:
      allOf: [{$ref: "#/components/schemas/BadLines"}]
      required: [session_id, adapter, inserted, skipped_duplicates, session_path, raw_path, merge_strategy]
      properties:
        session_id: {type: string}
        adapter: {type: string}
        inserted: {type: integer}
        skipped_duplicates: {type: integer}
        filtered_out_by_time_window: {type: integer}
        session_path: {type: string, description: "The session's file, or its route if it has none."}
        raw_path: {type: string, description: "The route of the raw input, or empty if that was not kept."}
        merge_strategy: {enum: [explicit_merge, adapted_session_id, fingerprint_match, new_session]}
        merge_confidence: {type: number}
        own_session_id: {type: string, description: The session of an agent's own file that was also merged into another.}
        guidance: {type: string}
