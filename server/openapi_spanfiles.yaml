paths:
  /api/traces/dirs:
    post:
      operationId: followTraceDir
      summary: Follow a folder of span files until amp stops
      description: It answers once the spans that are there now have been stored. Asking again for a folder changes nothing.
      security: [{bearer: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [dir]
              properties:
                dir: {type: string, description: An absolute path. The folder need not exist yet.}
      responses:
        "200":
          description: All the folders that are followed.
          content:
            application/json:
              schema:
                type: object
                required: [dirs]
                properties:
                  dirs: {type: array, items: {type: string}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "503": {$ref: "#/components/responses/NoHistory"}
        default: {$ref: "#/components/responses/Refused"}
