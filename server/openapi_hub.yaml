paths:
  /api/forward/records:
    post:
      operationId: forwardRecords
      summary: Take a stretch of another machine's changes
      description: >-
        It is taken only if `after` is where its stream stands, so a repeated or late request changes nothing. With `through`
        equal to `after` it only asks. The records belong to the project whose key sent them.
      security: [{bearer: []}]
      requestBody:
        required: true
        description: Up to 16 MiB, as sent and once decompressed, with a Content-Encoding of gzip or none.
        content:
          application/json:
            schema:
              type: object
              required: [host, machine, stream]
              properties:
                host: {type: string, maxLength: 128}
                machine: {type: string, maxLength: 128, description: The random id of the sender's history.}
                stream: {type: string, maxLength: 128, description: Random for each run of the sender.}
                follows: {type: string, maxLength: 128, description: The stream that this one goes on from.}
                after: {$ref: "#/components/schemas/ForwardPosition"}
                through: {$ref: "#/components/schemas/ForwardPosition"}
                changes:
                  type: array
                  maxItems: 1000
                  items:
                    type: object
                    required: [record]
                    properties:
                      record: {type: object, description: "As in `amp export --records`. It replaces what the host said of the fact before."}
                      key: {type: string, format: int64, description: Names the fact within its session. A model call with an id has none.}
                      withdrawn: {type: boolean, description: The fact no longer counts.}
      responses:
        "200":
          description: All up to `reached` is committed.
          content:
            application/json:
              schema:
                type: object
                required: [reached, hubs]
                properties:
                  reached: {$ref: "#/components/schemas/ForwardPosition"}
                  hubs:
                    type: array
                    items: {type: string}
                    description: The machine ids of this hub and of those that it forwards to. Nothing is taken from one of them.
                  refused: {type: integer, description: How many changes were left out for good.}
                  reason: {type: string, description: Why the first was.}
        default:
          description: >-
            400 is a malformed request, 401 a wrong key, 403 one that may not forward, 413 a request past a limit, and 501 an amp
            with no history. After 429 or 503 it may be sent again, once `Retry-After` has passed.
  /api/forward:
    get:
      operationId: getForwarding
      summary: Tell how this amp's own forwarding stands
      security: [{}, {bearer: []}]
      responses:
        "200":
          description: The status, or null without `forward.url`.
          content:
            application/json:
              schema:
                type: object
                nullable: true
                properties:
                  url: {type: string}
                  host: {type: string}
                  text: {type: string, enum: [none, preview, full]}
                  pending: {type: integer, description: Stored records that the hub has yet to acknowledge.}
                  heardAt: {type: integer, description: "When the hub last answered well, in Unix milliseconds."}
                  error: {type: string}
                  failingSince: {type: integer}
                  refused: {type: integer, description: Records that the hub did not take whole since the daemon started.}
                  reason: {type: string}
components:
  schemas:
    ForwardPosition:
      type: object
      description: A change number of the sender's, and a record within that change.
      properties:
        change: {type: integer, format: int64}
        id: {type: integer, format: int64}
