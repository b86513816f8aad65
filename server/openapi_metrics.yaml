paths:
  /metrics:
    get:
      operationId: getMetrics
      summary: Figures for Prometheus
      description: The running agents, the model calls since amp started, and amp's own health. Every label has a bounded number of values.
      security: [{}, {bearer: []}]
      responses:
        "200":
          description: The metrics, in the format that the Accept header asks for.
          content:
            text/plain:
              schema: {type: string}
        "503":
          description: Four scrapes are already running.
