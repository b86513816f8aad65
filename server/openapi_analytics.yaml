paths:
  /v1/analytics/overview:
    get:
      operationId: analyticsOverview
      summary: Totals of the sessions that began in a period, against the period before
      security: [{bearer: []}, {projectKey: []}, {queryProjectKey: []}]
      parameters:
        - $ref: "#/components/parameters/analyticsFrom"
        - $ref: "#/components/parameters/analyticsTo"
        - $ref: "#/components/parameters/analyticsZone"
        - $ref: "#/components/parameters/analyticsProjectId"
        - $ref: "#/components/parameters/analyticsWait"
      responses:
        "200":
          description: The totals.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/AnalyticsOverview"}
        default: {$ref: "#/components/responses/TelemetryRefused"}
  /v1/analytics/sessions:
    get:
      operationId: analyticsSessions
      summary: A page of sessions, the last to begin first
      security: [{bearer: []}, {projectKey: []}, {queryProjectKey: []}]
      parameters:
        - {name: page, in: query, schema: {type: integer, minimum: 1, maximum: 1000000000, default: 1}}
        - {name: pageSize, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 20}}
        - {name: limit, in: query, description: Another name for pageSize., schema: {type: integer, minimum: 1, maximum: 1000}}
        - {name: status, in: query, schema: {type: string, enum: [active, success, failure, timeout, loop_detected]}}
        - {name: loopDetected, in: query, description: True leaves out sessions with no loop., schema: {type: boolean}}
        - $ref: "#/components/parameters/analyticsProjectId"
        - $ref: "#/components/parameters/analyticsWait"
      responses:
        "200":
          description: The page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/AnalyticsSessionPage"}
        default: {$ref: "#/components/responses/TelemetryRefused"}
  /v1/analytics/sessions/{id}/trace:
    get:
      operationId: analyticsTrace
      summary: All the spans of a session, by their start
      security: [{bearer: []}, {projectKey: []}, {queryProjectKey: []}]
      parameters:
        - {name: id, in: path, required: true, description: "A session's UUID, its trace id, or a prefix of that.", schema: {type: string}}
        - $ref: "#/components/parameters/analyticsProjectId"
        - $ref: "#/components/parameters/analyticsWait"
      responses:
        "200":
          description: The spans. There are none if the session is unknown or another project's.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/AnalyticsSpan"}}
        "409": {description: Several sessions have such an id. The message names them.}
        default: {$ref: "#/components/responses/TelemetryRefused"}
  /v1/analytics/tools:
    get:
      operationId: analyticsTools
      summary: The tool calls of the sessions that began in a period
      security: [{bearer: []}, {projectKey: []}, {queryProjectKey: []}]
      parameters:
        - $ref: "#/components/parameters/analyticsFrom"
        - $ref: "#/components/parameters/analyticsTo"
        - $ref: "#/components/parameters/analyticsZone"
        - $ref: "#/components/parameters/analyticsProjectId"
        - $ref: "#/components/parameters/analyticsWait"
      responses:
        "200":
          description: The tools, most calls first.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/AnalyticsTool"}}
        default: {$ref: "#/components/responses/TelemetryRefused"}
  /v1/analytics/retention:
    get:
      operationId: analyticsRetention
      summary: Who came back, on each of the latest days that had a session
      security: [{bearer: []}, {projectKey: []}, {queryProjectKey: []}]
      parameters:
        - {name: days, in: query, schema: {type: integer, minimum: 1, maximum: 3660, default: 30}}
        - $ref: "#/components/parameters/analyticsZone"
        - $ref: "#/components/parameters/analyticsProjectId"
        - $ref: "#/components/parameters/analyticsWait"
      responses:
        "200":
          description: The days, oldest first.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/AnalyticsDay"}}
        default: {$ref: "#/components/responses/TelemetryRefused"}
  /v1/analytics/rl-insights:
    get:
      operationId: analyticsInsights
      summary: Tools scored by how their sessions went
      security: [{bearer: []}, {projectKey: []}, {queryProjectKey: []}]
      parameters:
        - $ref: "#/components/parameters/analyticsProjectId"
        - $ref: "#/components/parameters/analyticsWait"
      responses:
        "200":
          description: The scores, highest first.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/AnalyticsInsight"}}
        default: {$ref: "#/components/responses/TelemetryRefused"}
  /v1/analytics/stream:
    get:
      operationId: analyticsStream
      summary: The overview, every 10 seconds
      security: [{bearer: []}, {projectKey: []}, {queryProjectKey: []}, {queryToken: []}]
      parameters:
        - $ref: "#/components/parameters/analyticsFrom"
        - $ref: "#/components/parameters/analyticsTo"
        - $ref: "#/components/parameters/analyticsZone"
        - $ref: "#/components/parameters/analyticsProjectId"
      responses:
        "200":
          description: Events named overview, whose data is an AnalyticsOverview, or error.
          content:
            text/event-stream:
              schema: {type: string}
        "429": {description: The caller has too many streams open.}
        default: {$ref: "#/components/responses/TelemetryRefused"}
components:
  parameters:
    analyticsFrom:
      name: from
      in: query
      description: An RFC 3339 time, a date, today, yesterday, a span such as 7d, or Unix milliseconds. The default is 30 days before to.
      schema: {type: string}
    analyticsTo:
      name: to
      in: query
      description: Written like from, and included. The default is now.
      schema: {type: string}
    analyticsZone:
      name: tz
      in: query
      description: The zone of dates, as an IANA name or an offset.
      schema: {type: string, default: UTC}
    analyticsProjectId:
      name: projectId
      in: query
      description: Narrows the owner's view to one project.
      schema: {type: string}
    analyticsWait:
      name: wait
      in: query
      description: False answers at once, from what is stored already.
      schema: {type: boolean, default: true}
  schemas:
    AnalyticsOverview:
      type: object
      description: Rates are percentages. Costs are null if nothing could be priced.
      required: [totalSessions, successRate, avgCostPerSession, avgCostPerSuccess, totalTokens, totalCostUsd, costKnown, loopDetectionRate, avgToolsPerSession, totalSessionsChange, successRateChange, costPerSuccessChange, loopDetectionRateChange]
      properties:
        totalSessions: {type: integer}
        successRate: {type: number}
        avgCostPerSession: {type: number, nullable: true}
        avgCostPerSuccess: {type: number, nullable: true}
        totalTokens: {type: integer}
        totalCostUsd: {type: number, nullable: true}
        costKnown: {type: boolean, description: "False if the costs leave out any call."}
        loopDetectionRate: {type: number}
        avgToolsPerSession: {type: number}
        totalSessionsChange: {type: number}
        successRateChange: {type: number}
        costPerSuccessChange: {type: number, nullable: true, description: "Null unless both periods' costs are known."}
        loopDetectionRateChange: {type: number}
    AnalyticsSessionPage:
      type: object
      required: [data, total, page, pageSize, totalPages]
      properties:
        data: {type: array, items: {$ref: "#/components/schemas/AnalyticsSession"}}
        total: {type: integer}
        page: {type: integer}
        pageSize: {type: integer}
        totalPages: {type: integer}
    AnalyticsSession:
      type: object
      required: [id, traceId, model, status, totalInputTokens, totalOutputTokens, totalCostUsd, toolCallsCount, loopDetected, startedAt, endedAt, projectId, agent, title, usage]
      properties:
        id: {type: string, format: uuid}
        traceId: {type: string}
        model: {type: string, nullable: true}
        status: {type: string, enum: [active, success, failure, timeout]}
        totalInputTokens: {type: integer, description: "Cached input included."}
        totalOutputTokens: {type: integer}
        totalCostUsd: {type: number, nullable: true}
        toolCallsCount: {type: integer}
        loopDetected: {type: boolean}
        startedAt: {type: string, format: date-time, nullable: true}
        endedAt: {type: string, format: date-time, nullable: true}
        projectId: {type: string, nullable: true, description: "Null for the owner's own sessions."}
        agent: {type: string}
        title: {type: string, nullable: true}
        usage: {$ref: "#/components/schemas/Usage"}
    AnalyticsSpan:
      type: object
      required: [id, sessionId, parentSpanId, spanId, type, name, model, provider, inputTokens, outputTokens, durationMs, status, attributes, startedAt, endedAt, failed, usage]
      properties:
        id: {type: string, format: uuid}
        sessionId: {type: string, format: uuid}
        parentSpanId: {type: string, nullable: true}
        spanId: {type: string}
        type: {type: string, enum: [llm, tool, system]}
        name: {type: string, nullable: true}
        model: {type: string, nullable: true}
        provider: {type: string, nullable: true}
        inputTokens: {type: integer, description: "Cached input included."}
        outputTokens: {type: integer}
        durationMs: {type: integer, nullable: true}
        status: {type: string}
        attributes: {type: object, nullable: true}
        startedAt: {type: string, format: date-time, nullable: true}
        endedAt: {type: string, format: date-time, nullable: true}
        failed: {type: boolean}
        usage: {type: object, nullable: true, allOf: [{$ref: "#/components/schemas/Usage"}]}
    AnalyticsTool:
      type: object
      required: [toolName, totalCalls, successRate, avgDurationMs, retryRate, errorRate]
      properties:
        toolName: {type: string}
        totalCalls: {type: integer}
        successRate: {type: number}
        avgDurationMs: {type: number, nullable: true}
        retryRate: {type: number}
        errorRate: {type: number}
    AnalyticsDay:
      type: object
      required: [date, uniqueAgents, totalSessions, returningAgents, retentionRate, anonymousSessions]
      properties:
        date: {type: string, format: date}
        uniqueAgents: {type: integer}
        totalSessions: {type: integer}
        returningAgents: {type: integer}
        retentionRate: {type: number}
        anonymousSessions: {type: integer}
    AnalyticsInsight:
      type: object
      required: [toolName, qValue, actionCount, avgReward, recommendation, sampleSize, projectId]
      properties:
        toolName: {type: string}
        qValue: {type: number, minimum: 0, maximum: 1}
        actionCount: {type: integer}
        avgReward: {type: number}
        recommendation: {type: string}
        sampleSize: {type: integer, description: "The sessions that the score rests on."}
        projectId: {type: string, nullable: true, description: "Null for the owner's own sessions."}
