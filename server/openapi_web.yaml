paths:
  /ui/{file}:
    get:
      operationId: pageFile
      summary: A script, style sheet or icon of the dashboard
      security: [{}]
      parameters:
        - {name: file, in: path, required: true, description: A name with the hash of the content., schema: {type: string}}
      responses:
        "200":
          description: The file, which may be cached for good.
        "404":
          description: There is no such file.
        default: {$ref: "#/components/responses/Refused"}
  /api/tickets:
    post:
      operationId: issueTicket
      summary: A ticket that signs one browser in, by the address /#ticket=TICKET
      security: [{bearer: []}]
      responses:
        "200":
          description: It is good once, for two minutes.
          content:
            application/json:
              schema:
                type: object
                required: [ticket, expiresAt]
                properties:
                  ticket: {type: string}
                  expiresAt: {$ref: "#/components/schemas/Millis"}
        default: {$ref: "#/components/responses/Refused"}
  /api/tickets/redeem:
    post:
      operationId: redeemTicket
      summary: Exchange a ticket for the owner's token
      security: [{}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [ticket]
              properties:
                ticket: {type: string}
      responses:
        "200":
          description: The ticket is now used.
          content:
            application/json:
              schema:
                type: object
                required: [token]
                properties:
                  token: {type: string}
        "400": {$ref: "#/components/responses/BadRequest"}
        "410":
          description: The ticket is used, expired or unknown.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Error"}
        default: {$ref: "#/components/responses/Refused"}
