paths:
  /api/sessions/{key}/trust:
    get:
      operationId: auditTrust
      summary: What left the machine, who could steer the agent, and what happened out of sight
      security: [{bearer: []}]
      parameters:
        - {name: key, in: path, required: true, description: "A session's id, a prefix of it, or its file's name.", schema: {type: string}}
      responses:
        "200":
          description: The Trust View.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/TrustView"}
        default:
          description: No key, or no such session.
          content:
            application/json:
              schema: {type: object, required: [error], properties: {error: {type: string}}}
components:
  schemas:
    TrustView:
      type: object
      required: [session_id, summary, outbound_matrix, control_surface, transparency_findings, safety_modes, hidden_model_calls, credentials_sent, coverage, evidence_index]
      properties:
        session_id: {type: string}
        generated_at: {type: string, format: date-time}
        summary:
          type: object
          required: [verdict, score, reasons]
          properties:
            verdict: {$ref: "#/components/schemas/TrustLevel"}
            score: {type: integer, minimum: 0, maximum: 100}
            reasons: {type: array, items: {type: string}}
        outbound_matrix: {type: array, items: {$ref: "#/components/schemas/TrustRow"}}
        control_surface: {type: array, items: {$ref: "#/components/schemas/TrustFinding"}}
        transparency_findings: {type: array, items: {$ref: "#/components/schemas/TrustFinding"}}
        safety_modes: {type: array, items: {$ref: "#/components/schemas/TrustMode"}}
        hidden_model_calls: {type: array, items: {$ref: "#/components/schemas/TrustHiddenCall"}}
        credentials_sent: {type: array, items: {$ref: "#/components/schemas/TrustCredential"}}
        coverage:
          type: object
          required: [network, model_calls, tools, prompts]
          properties:
            network: {$ref: "#/components/schemas/TrustSight"}
            model_calls: {$ref: "#/components/schemas/TrustSight"}
            tools: {$ref: "#/components/schemas/TrustSight"}
            prompts: {$ref: "#/components/schemas/TrustSight"}
        evidence_index:
          type: object
          description: The sorted labels of each event that is evidence, by its id.
          additionalProperties: {type: array, items: {type: string}}
    TrustLevel: {type: string, enum: [low, medium, high]}
    TrustBasis: {type: string, enum: [observed, forensic, transcript, self_reported, none]}
    TrustEvidence:
      type: object
      required: [basis, event_count, event_ids, evidence_sources, evidence_refs]
      properties:
        basis: {$ref: "#/components/schemas/TrustBasis"}
        event_count: {type: integer}
        event_ids: {type: array, maxItems: 50, items: {type: string}}
        evidence_sources: {type: array, items: {type: string, enum: [canonical, forensic]}}
        evidence_refs:
          type: array
          maxItems: 50
          items:
            type: object
            required: [ref_id, source, basis, label]
            properties:
              ref_id: {type: string}
              source: {type: string, enum: [canonical, forensic]}
              basis: {$ref: "#/components/schemas/TrustBasis"}
              label: {type: string}
              attachment_id: {type: string}
              attachment_kind: {type: string}
              source_label: {type: string}
    TrustRow:
      type: object
      allOf: [{$ref: "#/components/schemas/TrustEvidence"}]
      required: [endpoint, endpoint_type, data_classes, content_visibility, user_visible, risk_level, contact, requests, bytes_out, bytes_in, points]
      properties:
        endpoint: {type: string}
        endpoint_type: {type: string, enum: [model_api, telemetry, error_reporting, policy, storage, unknown]}
        data_classes: {type: array, items: {type: string}}
        content_visibility: {type: string}
        user_visible: {type: boolean}
        risk_level: {$ref: "#/components/schemas/TrustLevel"}
        contact: {type: string, enum: [contacted, requested, named, blocked, loopback]}
        requests: {type: integer}
        bytes_out: {type: integer}
        bytes_in: {type: integer}
        paths: {type: array, maxItems: 32, items: {type: string}}
        asked_for: {type: array, maxItems: 32, items: {type: string}, description: The hosts that proxy.upstreams replaced with this one.}
        points: {type: integer}
    TrustFinding:
      type: object
      allOf: [{$ref: "#/components/schemas/TrustEvidence"}]
      required: [id, category, severity, title, summary, mode_ids, failure_reason_codes, points]
      properties:
        id: {type: string}
        category: {type: string, enum: [control_surface, transparency]}
        severity: {$ref: "#/components/schemas/TrustLevel"}
        title: {type: string}
        summary: {type: string}
        mode_ids: {type: array, items: {type: string}}
        failure_reason_codes: {type: array, items: {type: string}}
        points: {type: integer}
        transparency_diff:
          type: object
          required: [diff_type]
          properties:
            diff_type: {type: string, enum: [identity_masking, tool_injection, summary_rewrite, memory_injection, prompt_transform, unknown]}
            before: {type: string}
            after: {type: string}
            before_excerpt: {type: string}
            after_excerpt: {type: string}
            before_hash: {type: string}
            after_hash: {type: string}
    TrustMode:
      type: object
      allOf: [{$ref: "#/components/schemas/TrustEvidence"}]
      required: [mode_id, status, title, summary, failure_reason_codes]
      properties:
        mode_id: {type: string, enum: [local_only, no_telemetry, no_remote_policy, no_silent_background_work, transparent_prompting]}
        status: {type: string, enum: [pass, fail, unknown]}
        title: {type: string}
        summary: {type: string}
        failure_reason_codes: {type: array, items: {type: string}}
    TrustHiddenCall:
      type: object
      allOf: [{$ref: "#/components/schemas/TrustEvidence"}]
      required: [ts, model, purpose, prompt_tokens, completion_tokens, total_tokens, estimated_cost_usd]
      properties:
        ts: {type: string, format: date-time}
        response_id: {type: string}
        endpoint: {type: string}
        provider: {type: string}
        model: {type: string}
        purpose: {type: string}
        prompt_tokens: {type: integer, nullable: true}
        completion_tokens: {type: integer, nullable: true}
        total_tokens: {type: integer, nullable: true}
        estimated_cost_usd: {type: number, nullable: true}
    TrustCredential:
      type: object
      allOf: [{$ref: "#/components/schemas/TrustEvidence"}]
      required: [endpoint, credential_kind, in]
      properties:
        endpoint: {type: string}
        credential_kind: {type: string}
        in: {type: string, description: "header or body."}
    TrustSight:
      type: object
      required: [basis, observed, transcript, forensic, self_reported, not_seen, how_to_see]
      properties:
        basis: {$ref: "#/components/schemas/TrustBasis"}
        observed: {type: integer}
        transcript: {type: integer}
        forensic: {type: integer}
        self_reported: {type: integer}
        not_seen: {type: string}
        how_to_see: {type: string}
