paths:
  /api/sessions/{key}/evidence-graph:
    get:
      operationId: auditEvidenceGraph
      summary: What each prompt of a session led to, with the events behind it
      security: [{bearer: []}, {projectKey: []}, {queryProjectKey: []}]
      parameters:
        - $ref: "#/components/parameters/evidenceKey"
      responses:
        "200":
          description: The graph.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/EvidenceGraph"}
        default: {$ref: "#/components/responses/EvidenceRefused"}
  /api/sessions/{key}/forensic:
    get:
      operationId: auditAttachments
      summary: A session's forensic attachments
      security: [{bearer: []}, {projectKey: []}, {queryProjectKey: []}]
      parameters:
        - $ref: "#/components/parameters/evidenceKey"
      responses:
        "200":
          description: The attachments.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ForensicSummary"}
        default: {$ref: "#/components/responses/EvidenceRefused"}
    post:
      operationId: auditAttach
      summary: Add what settings, variables or a HAR trace tell to a session
      description: The data itself is not kept. If one attachment is refused, none is added.
      security: [{bearer: []}, {projectKey: []}, {queryProjectKey: []}]
      parameters:
        - $ref: "#/components/parameters/evidenceKey"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
                - $ref: "#/components/schemas/ForensicAttachment"
                - type: object
                  required: [attachments]
                  properties:
                    attachments: {type: array, minItems: 1, maxItems: 100, items: {$ref: "#/components/schemas/ForensicAttachment"}}
      responses:
        "200": {$ref: "#/components/responses/ForensicAnalysis"}
        default: {$ref: "#/components/responses/EvidenceRefused"}
  /api/sessions/{key}/forensic/analyze:
    get:
      operationId: auditAnalyzeAttachments
      summary: A session's forensic attachments, with its Trust View
      security: [{bearer: []}, {projectKey: []}, {queryProjectKey: []}]
      parameters:
        - $ref: "#/components/parameters/evidenceKey"
      responses:
        "200": {$ref: "#/components/responses/ForensicAnalysis"}
        default: {$ref: "#/components/responses/EvidenceRefused"}
components:
  parameters:
    evidenceKey: {name: key, in: path, required: true, description: "A session's id, the start of it, or its file's name.", schema: {type: string}}
  responses:
    EvidenceRefused:
      description: The cause.
      content:
        application/json:
          schema: {type: object, required: [error], properties: {error: {type: string}}}
    ForensicAnalysis:
      description: The attachments, and the Trust View that includes them.
      content:
        application/json:
          schema:
            type: object
            required: [session_id, generated_at, forensic, trust]
            properties:
              session_id: {type: string}
              generated_at: {type: string, format: date-time}
              forensic: {$ref: "#/components/schemas/ForensicSummary"}
              trust: {type: object}
  schemas:
    EvidenceGraph:
      type: object
      required: [session_id, generated_at, nodes, edges, evidence_index, summary]
      properties:
        session_id: {type: string}
        generated_at: {type: string, format: date-time}
        nodes:
          type: array
          items:
            type: object
            required: [id, type, label, event_ids, metadata]
            properties:
              id: {type: string}
              type: {type: string, enum: [prompt, file, endpoint, memory_store, background_worker, output]}
              label: {type: string, maxLength: 120}
              intent_id: {type: string}
              event_ids: {type: array, minItems: 1, items: {type: string}}
              metadata: {$ref: "#/components/schemas/EvidenceMetadata"}
        edges:
          type: array
          items:
            type: object
            required: [id, from, to, type, event_ids, metadata]
            properties:
              id: {type: string}
              from: {type: string}
              to: {type: string}
              type: {type: string, enum: [transforms, reads, writes, syncs, sends, injects, spawns, produces]}
              label: {type: string, maxLength: 120}
              event_ids: {type: array, minItems: 1, items: {type: string}}
              metadata: {$ref: "#/components/schemas/EvidenceMetadata"}
        evidence_index:
          type: object
          description: From an event's id to those of its nodes and edges.
          additionalProperties: {type: array, items: {type: string}}
        summary:
          type: object
          properties:
            node_count: {type: integer}
            edge_count: {type: integer}
            prompt_count: {type: integer}
            file_count: {type: integer}
            endpoint_count: {type: integer}
            memory_store_count: {type: integer}
            background_worker_count: {type: integer}
            output_count: {type: integer}
            source_event_count: {type: integer}
            confidence: {type: string, enum: [low, medium, high]}
    EvidenceMetadata:
      type: object
      required: [bases]
      properties:
        bases: {type: array, items: {type: string, enum: [forensic, observed, self_reported, transcript]}}
        agent_ids: {type: array, items: {type: string}}
        credential_kinds: {type: array, items: {type: string}}
        requests: {type: integer}
        blocked: {type: integer}
        named: {type: integer, description: Calls that had the host in their arguments.}
        bytes_out: {type: integer}
        bytes_in: {type: integer}
        loopback: {type: boolean}
        failed: {type: integer}
    ForensicAttachment:
      type: object
      required: [kind, data]
      properties:
        kind: {type: string, enum: [config_snapshot, env_snapshot, proxy_trace]}
        source_label: {type: string}
        data: {description: "The file's JSON, or its text as a string."}
    ForensicSummary:
      type: object
      required: [session_id, updated_at, attachment_count, signal_count, attachments]
      properties:
        session_id: {type: string}
        generated_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}
        attachment_count: {type: integer}
        signal_count: {type: integer}
        attachments:
          type: array
          items:
            type: object
            required: [attachment_id, kind, received_at, parsed_at, raw_format, signal_count, signal_kinds]
            properties:
              attachment_id: {type: string}
              kind: {type: string}
              source_label: {type: string}
              received_at: {type: string, format: date-time}
              parsed_at: {type: string, format: date-time}
              raw_format: {type: string, enum: [json]}
              signal_count: {type: integer}
              signal_kinds: {type: array, items: {type: string}}
              switched_off: {type: array, items: {type: string}}
