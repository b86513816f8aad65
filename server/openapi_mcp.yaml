paths:
  /mcp:
    post:
      operationId: mcp
      summary: One message of the Model Context Protocol, on Streamable HTTP
      description: A project's key may stand in for the token, and then keeps every tool to that project.
      security: [{bearer: []}]
      parameters:
        - name: tools
          in: query
          explode: false
          description: Only these groups (traces, amp, report, record, gateway) or single tools.
          schema: {type: array, items: {type: string}}
        - name: client
          in: query
          description: The client's own name for itself, in place of Mcp-Session-Id.
          schema: {type: string, maxLength: 128}
      requestBody:
        required: true
        description: JSON-RPC 2.0, up to 4 MiB. Accept must list application/json and text/event-stream.
        content:
          application/json:
            schema: {type: object}
      responses:
        "200":
          description: The answer. A tool's failure is a result with isError.
          content:
            application/json:
              schema: {type: object}
        "202":
          description: A notification was taken.
        "400": {$ref: "#/components/responses/BadRequest"}
        default: {$ref: "#/components/responses/Refused"}
    get:
      operationId: mcpStream
      summary: Refused, since amp sends no message unasked
      security: [{bearer: []}]
      responses:
        "405":
          description: Use POST.
        default: {$ref: "#/components/responses/Refused"}
    delete:
      operationId: mcpEnd
      summary: Refused, since amp keeps no session that could be ended
      security: [{bearer: []}]
      responses:
        "405":
          description: Use POST.
        default: {$ref: "#/components/responses/Refused"}
