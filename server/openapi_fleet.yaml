paths:
  /api/hosts:
    get:
      operationId: listHosts
      summary: The machines that have forwarded their instances within a week
      responses:
        "200":
          description: By name. A project's key sees that project's.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [id, name, instances, stale, lastSeenAt]
                  properties:
                    id: {type: string, description: "What its instances' ids end in, after an @."}
                    name: {type: string}
                    tenant: {type: string}
                    version: {type: string}
                    instances: {type: integer}
                    stale: {type: boolean}
                    lastSeenAt: {$ref: "#/components/schemas/Millis"}
                    clockOffsetMs: {type: integer, format: int64, description: "What the hub adds to its live times."}
        default: {$ref: "#/components/responses/Refused"}
  /api/forward/live:
    post:
      operationId: forwardLive
      summary: Tell a hub of all of a machine's instances
      security: [{bearer: []}]
      requestBody:
        required: true
        description: It may be compressed with gzip.
        content:
          application/json:
            schema:
              type: object
              required: [host, machine, run, serial, sentAt, seq, since, instances]
              properties:
                host: {type: string}
                machine: {type: string}
                run: {type: string, description: Random for each process.}
                serial: {type: integer, format: int64, description: Rises with each report of a run.}
                replaces: {type: string, description: "The run that the hub has, when this is another."}
                sentAt: {$ref: "#/components/schemas/Millis"}
                version: {type: string}
                leaving: {type: boolean, description: The sender stops.}
                seq: {type: integer, format: int64, description: The sender's last event that the instances reflect.}
                since: {type: integer, format: int64, description: The sender's event that the events follow.}
                instances: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Instance"}}
                summary: {$ref: "#/components/schemas/Summary"}
                events: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Event"}}
      responses:
        "200":
          description: The database has this report or a newer one of its run, unless the answer names another run.
          content:
            application/json:
              schema:
                type: object
                required: [run]
                properties:
                  run: {type: string}
        default: {$ref: "#/components/responses/Refused"}
