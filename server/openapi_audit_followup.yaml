paths:
  /api/followup/generate:
    post:
      operationId: generateFollowUp
      summary: Rules and skill drafts from a session or an import set. Nothing is stored
      security: [{bearer: []}, {projectKey: []}, {queryProjectKey: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              allOf: [{$ref: "#/components/schemas/FollowUpOptions"}]
              properties:
                session_id: {type: string, description: Required in the scope session.}
                import_set_id: {type: string, description: Required in the scope import_set.}
      responses:
        "200":
          description: The artifacts, the most pressing first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/FollowUp"}
        default: {$ref: "#/components/responses/AnalysisRefused"}
components:
  schemas:
    FollowUpOptions:
      type: object
      properties:
        scope: {type: string, enum: [session, import_set], default: session}
        focus: {type: string, enum: [risk, verification_gap, hotspot, rework_pattern, efficiency], default: risk}
        mode: {type: string, enum: [per_intent, session], default: per_intent}
        strictness: {type: string, enum: [soft, advisory, hard], default: soft}
    FollowUp:
      type: object
      allOf: [{$ref: "#/components/schemas/FollowUpOptions"}]
      required: [scope, focus, mode, strictness, session_ids, generated_at, artifacts, summary, insufficient_evidence]
      properties:
        session_ids: {type: array, items: {type: string}}
        generated_at: {type: string, format: date-time}
        artifacts: {type: array, items: {$ref: "#/components/schemas/FollowUpArtifact"}}
        insufficient_evidence: {type: boolean}
        summary:
          type: object
          properties:
            intent_count: {type: integer}
            high_risk_intents: {type: integer}
            high_efficiency_waste_intents: {type: integer}
            avg_confidence: {type: number}
    FollowUpArtifact:
      type: object
      required: [intent_id, intent_title, confidence, rule_template_id, features, value_claims, evidence_refs, rule_spec, skill_draft, insufficient_evidence]
      properties:
        session_id: {type: string}
        intent_id: {type: string}
        intent_title: {type: string}
        confidence: {type: number}
        rule_template_id: {type: string, enum: [high_risk_guardrail, verification_loop_control, file_check_dedup, hotspot_change_gate, context_retrieval_limit]}
        features:
          type: object
          allOf: [{$ref: "#/components/schemas/FollowUpScores"}]
          properties:
            intent_id: {type: string}
            intent_title: {type: string}
            high_risk_signals: {type: integer}
            verification_fail_count: {type: integer}
            verification_unknown_count: {type: integer}
            hotspot_score: {type: number}
            repeated_call_count: {type: integer}
            repeated_file_check_count: {type: integer}
            file_ops_count: {type: integer}
            token_total: {type: integer}
        value_claims:
          type: object
          properties:
            risk_mitigation: {type: array, items: {type: string}}
            efficiency_improvement: {type: array, items: {type: string}}
            quality_standardization: {type: array, items: {type: string}}
        evidence_refs: {$ref: "#/components/schemas/FollowUpEvidence"}
        rule_spec: {$ref: "#/components/schemas/FollowUpRule"}
        skill_draft: {type: string, description: A SKILL.md file.}
        insufficient_evidence: {type: boolean}
    FollowUpScores:
      type: object
      properties:
        risk_score: {type: integer, minimum: 0, maximum: 100}
        efficiency_waste_score: {type: integer, minimum: 0, maximum: 100}
        stability_score: {type: integer, minimum: 0, maximum: 100}
    FollowUpEvidence:
      type: array
      maxItems: 12
      items:
        type: object
        required: [event_id, reason]
        properties:
          event_id: {type: string}
          reason: {type: string}
          file: {type: string}
    FollowUpRule:
      type: object
      properties:
        version: {type: integer, enum: [1]}
        template_id: {type: string}
        focus: {type: string}
        strictness: {type: string}
        intent_id: {type: string}
        intent_title: {type: string}
        scores: {$ref: "#/components/schemas/FollowUpScores"}
        thresholds:
          type: object
          properties:
            repeated_call_threshold: {type: integer}
            repeated_check_threshold: {type: integer}
            verification_loop_threshold: {type: integer}
            low_delta_token_threshold: {type: integer}
            estimated_cost_usd: {type: number, nullable: true, description: What the intent's priced calls cost.}
        soft_guardrails:
          type: array
          items:
            type: object
            properties:
              trigger: {type: string, enum: [repeated_file_check_without_edit, repeated_tool_call_same_target, verification_without_pass, hotspot_score_reached, tokens_without_output]}
              threshold: {type: integer}
              action: {type: string, enum: [warn_and_recommend, recommend_only, block_until_ack]}
              recommendation: {type: string}
        expected_outcomes:
          type: object
          properties:
            risk_reduction: {type: boolean}
            efficiency_gain: {type: boolean}
            reduced_unnecessary_checks: {type: boolean}
        evidence_refs: {$ref: "#/components/schemas/FollowUpEvidence"}
