paths:
  /v1/traces:
    post:
      operationId: exportTraces
      summary: Take an OTLP export of spans
      security: [{}, {bearer: []}]
      requestBody: {$ref: "#/components/requestBodies/OTLPExport"}
      responses:
        "200": {$ref: "#/components/responses/OTLPTaken"}
        default: {$ref: "#/components/responses/OTLPRefused"}
  /v1/logs:
    post:
      operationId: exportLogs
      summary: Take an OTLP export of log records
      security: [{}, {bearer: []}]
      requestBody: {$ref: "#/components/requestBodies/OTLPExport"}
      responses:
        "200": {$ref: "#/components/responses/OTLPTaken"}
        default: {$ref: "#/components/responses/OTLPRefused"}
  /v1/metrics:
    post:
      operationId: exportMetrics
      summary: Accept an OTLP export of metrics, and drop it
      security: [{}, {bearer: []}]
      requestBody: {$ref: "#/components/requestBodies/OTLPExport"}
      responses:
        "200": {$ref: "#/components/responses/OTLPTaken"}
        default: {$ref: "#/components/responses/OTLPRefused"}
components:
  requestBodies:
    OTLPExport:
      required: true
      description: >-
        OpenTelemetry's export request for the signal, of up to 16 MiB, with a Content-Encoding of gzip or none.
        With a project's key as the bearer token, it is that project's.
      content:
        application/x-protobuf:
          schema: {type: string, format: binary}
        application/json:
          schema: {type: object}
  responses:
    OTLPTaken:
      description: What amp keeps of the export is stored. The reply is in the request's encoding.
      content:
        application/x-protobuf:
          schema: {type: string, format: binary}
        application/json:
          schema:
            type: object
            properties:
              partialSuccess:
                type: object
                description: Present if items were left out. They must not be sent again.
                properties:
                  rejectedSpans: {type: string, format: int64}
                  rejectedLogRecords: {type: string, format: int64}
                  errorMessage: {type: string, description: Why the first was.}
    OTLPRefused:
      description: >-
        A google.rpc.Status. 400 is a malformed export, 401 a wrong key, 413 an export past a limit, and 415 an unknown
        encoding. After 503 the export may be sent again.
      content:
        application/x-protobuf:
          schema: {type: string, format: binary}
        application/json:
          schema:
            type: object
            properties:
              message: {type: string}
