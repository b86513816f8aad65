paths:
  /healthz:
    get:
      operationId: getLiveness
      summary: Whether amp answers, for a load balancer
      security: [{}]
      responses:
        "200":
          description: The text "ok", and nothing else.
        default: {$ref: "#/components/responses/Refused"}
  /api/whoami:
    get:
      operationId: whoAmI
      summary: What the request's token or key is
      responses:
        "200":
          description: The owner has no project, key or scope.
          content:
            application/json:
              schema:
                type: object
                required: [verified]
                properties:
                  verified: {type: boolean, description: False if the route is open and the request had no good key.}
                  project: {type: string}
                  key: {type: string, description: The key's name.}
                  scope: {type: string, enum: [all, read]}
        default: {$ref: "#/components/responses/Refused"}
  /v1/projects/{id}/keys:
    post:
      operationId: createKey
      summary: Give a project another key
      security: [{masterKey: []}, {bearer: []}]
      parameters:
        - {name: id, in: path, required: true, schema: {type: string, format: uuid}}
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
                scope: {type: string, enum: [all, read, forward], default: all}
                rateLimit: {type: integer, minimum: 0, maximum: 1000000, description: Requests a second. 0 is server.rateLimit.}
      responses:
        "201": {$ref: "#/components/responses/AccessKey"}
        "409": {$ref: "#/components/responses/TelemetryRefused"}
        default: {$ref: "#/components/responses/TelemetryRefused"}
    get:
      operationId: listKeys
      summary: A project's keys, oldest first
      security: [{masterKey: []}, {bearer: []}]
      parameters:
        - {name: id, in: path, required: true, schema: {type: string, format: uuid}}
      responses:
        "200":
          description: All of them, revoked ones too.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/AccessKey"}}
        default: {$ref: "#/components/responses/TelemetryRefused"}
  /v1/projects/{id}/keys/{key}:
    delete:
      operationId: revokeKey
      summary: Revoke one key, and end its feeds
      security: [{masterKey: []}, {bearer: []}]
      parameters:
        - {name: id, in: path, required: true, schema: {type: string, format: uuid}}
        - {name: key, in: path, required: true, description: The key's id., schema: {type: string, format: uuid}}
      responses:
        "200": {$ref: "#/components/responses/AccessKey"}
        default: {$ref: "#/components/responses/TelemetryRefused"}
components:
  responses:
    AccessKey:
      description: The key.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/AccessKey"}
  schemas:
    AccessKey:
      type: object
      required: [id, name, prefix, scope, isActive, createdAt]
      properties:
        id: {type: string, format: uuid}
        name: {type: string}
        prefix: {type: string}
        scope: {type: string, enum: [all, read, forward]}
        rateLimit: {type: integer}
        isActive: {type: boolean}
        createdAt: {type: string, format: date-time}
        apiKey: {type: string, description: Only in the answer that creates the key.}
