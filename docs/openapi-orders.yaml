openapi: 3.1.0
info:
  title: orderq orders API
  version: "1"
  description: >
    `orderq-admin serve`. The caller is the shop's back end, and no route checks whose order it is. Every route answers
    from PostgreSQL alone, and is safe to repeat. An unknown path gets 404, a wrong method 405 and a body over 64 KiB
    413, each with an Error. In a body, `null` means that a member is left out.
servers:
  - url: http://127.0.0.1:8082
security:
  - bearer: []
  - basic: []

paths:
  /v1/orders:
    get:
      operationId: listOrders
      summary: A buyer's orders, newest first
      parameters:
        - {name: user_id, in: query, required: true, schema: {type: string}}
        - {name: before, in: query, description: The last order id of the page before., schema: {type: integer}}
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {$ref: "#/components/responses/Orders"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "500": {$ref: "#/components/responses/Failed"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/orders/{order_id}:
    get:
      operationId: getOrder
      summary: One order
      parameters: [{$ref: "#/components/parameters/order_id"}]
      responses:
        "200": {$ref: "#/components/responses/Order"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "500": {$ref: "#/components/responses/Failed"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/orders/{order_id}/pay:
    post:
      operationId: payOrder
      summary: Record a payment
      description: 200 if the result is `paid`. Any other means that the money must go back.
      parameters: [{$ref: "#/components/parameters/order_id"}]
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Payment"}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/NotDone"}
        "500": {$ref: "#/components/responses/Failed"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/orders/{order_id}/cancel:
    post:
      operationId: cancelOrder
      summary: Put a pending order back on sale
      description: The result is the status afterwards; 200 if that is `cancelled`.
      parameters: [{$ref: "#/components/parameters/order_id"}]
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/NotDone"}
        "500": {$ref: "#/components/responses/Failed"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/orders/{order_id}/extend:
    post:
      operationId: extendOrder
      summary: Hold a pending order for longer
      description: The result is the status afterwards; 200 if that is `pending`.
      parameters: [{$ref: "#/components/parameters/order_id"}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Extension"}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/NotDone"}
        "500": {$ref: "#/components/responses/Failed"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/orders/{order_id}/refund:
    post:
      operationId: refundOrder
      summary: Record a refund
      description: 200 if the result is `refunded`; else it is `not_paid` or `exceeds_order`.
      parameters: [{$ref: "#/components/parameters/order_id"}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Refund"}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/NotDone"}
        "500": {$ref: "#/components/responses/Failed"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/intents/{id}:
    get:
      operationId: getDecision
      summary: The decision on an intent, however old
      description: An intent that is still queued, or was refused at the gate, has none.
      parameters: [{$ref: "#/components/parameters/intent_id"}]
      responses:
        "200": {$ref: "#/components/responses/Decision"}
        "202": {$ref: "#/components/responses/Decision"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Decision"}
        "500": {$ref: "#/components/responses/Failed"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      operationId: withdrawEntry
      summary: Leave a draw or a standby list
      description: Replies with the decision afterwards, which is `withdrawn` (409) unless it was already final.
      parameters: [{$ref: "#/components/parameters/intent_id"}]
      responses:
        "200": {$ref: "#/components/responses/Decision"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Decision"}
        "500": {$ref: "#/components/responses/Failed"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/events:
    get:
      operationId: readFeed
      summary: The events that follow a cursor
      description: A page also ends with the event that takes it past 256 KiB.
      parameters:
        - name: after
          in: query
          description: The `next` of the page before, or 0 for the oldest event that is kept.
          schema: {type: integer, minimum: 0, default: 0}
        - $ref: "#/components/parameters/limit"
        - name: wait
          in: query
          description: Seconds to wait for an event, if there is none.
          schema: {type: number, minimum: 0, maximum: 300, default: 0}
      responses:
        "200": {$ref: "#/components/responses/Page"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "410": {$ref: "#/components/responses/Pruned"}
        "500": {$ref: "#/components/responses/Failed"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /metrics:
    get:
      operationId: getMetrics
      summary: For Prometheus. The token in http.read_token_file opens it too.
      responses:
        "200": {description: The metrics., content: {text/plain: {schema: {type: string}}}}
        "401": {$ref: "#/components/responses/Unauthorized"}

  /healthz:
    get:
      operationId: getHealth
      summary: Whether PostgreSQL can be used
      security: []
      responses:
        "200": {$ref: "#/components/responses/Well"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /livez:
    get:
      operationId: getLiveness
      summary: Whether the process's loop runs
      security: []
      responses:
        "200": {$ref: "#/components/responses/Well"}

webhooks:
  page:
    post:
      operationId: receivePage
      summary: A page of up to 100 events, signed as Standard Webhooks specifies
      security: []
      parameters:
        - {name: webhook-id, in: header, required: true, schema: {type: string}}
        - {name: webhook-timestamp, in: header, required: true, schema: {type: integer}}
        - {name: webhook-signature, in: header, required: true, schema: {type: string}}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Page"}}}
      responses:
        2XX: {description: "Taken. After any other reply, the page comes again."}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: The token in api.token_file.}
    basic: {type: http, scheme: basic, description: "Any user name, with that token as the password."}

  parameters:
    order_id: {name: order_id, in: path, required: true, schema: {type: integer, format: int64}}
    intent_id: {name: id, in: path, required: true, description: Percent-encoded., schema: {type: string}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}

  responses:
    Order:
      description: The order.
      content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
    Orders:
      description: A page, which is empty after the last order.
      content: {application/json: {schema: {$ref: "#/components/schemas/Orders"}}}
    Done:
      description: It was done, now or before.
      content: {application/json: {schema: {$ref: "#/components/schemas/Result"}}}
    NotDone:
      description: The order does not allow it.
      content: {application/json: {schema: {$ref: "#/components/schemas/Result"}}}
    Decision:
      description: The reply, with the HTTP status that the front gives it.
      content: {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}
    Page:
      description: Perhaps empty.
      content: {application/json: {schema: {$ref: "#/components/schemas/Page"}}}
    Well:
      description: All is well.
      content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}
    BadRequest:
      description: A parameter or the body is wrong.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Unauthorized:
      description: The token is missing or wrong.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    NotFound:
      description: There is no such order or decision.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Pruned:
      description: Events after this cursor have been pruned.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Failed:
      description: PostgreSQL refused, as for a missing right or a trigger of the shop's. Nothing was changed.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Unavailable:
      description: PostgreSQL is absent or slow, or the order is locked. A change may have been made; send it again.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}

  schemas:
    Payment:
      type: object
      additionalProperties: false
      properties:
        reference: {$ref: "#/components/schemas/Reference"}
        amount: {type: [string, number], description: An exact decimal that must be the order's total.}
    Extension:
      type: object
      additionalProperties: false
      required: [within]
      properties:
        within: {type: string, description: "From now, with a unit; at most ten years.", examples: [10m]}
    Refund:
      type: object
      additionalProperties: false
      required: [reference, restock]
      properties:
        reference: {$ref: "#/components/schemas/Reference"}
        restock: {type: boolean, description: Whether the units go back on sale.}
        items: {$ref: "#/components/schemas/Units", description: By default all that is not yet refunded.}
    Reference: {type: [string, integer], description: The payment provider's own id; 1 to 1024 bytes.}
    Units:
      type: array
      minItems: 1
      items:
        type: object
        additionalProperties: false
        required: [goods_id]
        properties:
          goods_id: {type: [string, integer]}
          quantity: {type: integer, minimum: 1, default: 1}
    Result:
      type: object
      required: [result, order]
      properties:
        result: {enum: [pending, paid, cancelled, expired, refunded, duplicate, wrong_amount, not_paid, exceeds_order]}
        order: {$ref: "#/components/schemas/Order"}
    Orders:
      type: object
      required: [orders]
      properties:
        orders: {type: array, items: {$ref: "#/components/schemas/Order"}}
    Order:
      type: object
      required: [id, status, intent_id, user_id, goods_id, quantity, price, total, items, currency, created_at,
                 expires_at, paid_at, payment_ref, meta]
      properties:
        id: {type: integer, format: int64}
        status: {enum: [pending, paid, cancelled, expired, refunded]}
        intent_id: {type: string}
        user_id: {type: string}
        goods_id: {type: [string, "null"], description: "Null for a basket, as are quantity and price."}
        quantity: {type: [integer, "null"]}
        price: {type: [string, "null"]}
        total: {type: string, description: The sum of price times quantity. Refunds leave it as it is.}
        items:
          type: array
          items:
            type: object
            required: [goods_id, quantity, price, refunded]
            properties:
              goods_id: {type: string}
              quantity: {type: integer}
              price: {type: string}
              refunded: {type: integer, description: Units.}
        currency: {type: [string, "null"]}
        created_at: {type: string, format: date-time}
        expires_at: {type: [string, "null"], format: date-time}
        paid_at: {type: [string, "null"], format: date-time}
        payment_ref: {type: [string, "null"]}
        meta: {type: [object, "null"]}
    Page:
      type: object
      required: [events, next]
      properties:
        events: {type: array, items: {$ref: "#/components/schemas/Event"}}
        next: {type: integer, format: int64}
    Event:
      type: object
      required: [id, type, created_at, order_id, reference, order]
      properties:
        id: {type: integer, format: int64}
        type: {enum: [accepted, paid, extended, cancelled, expired, refunded, payment_refused]}
        created_at: {type: string, format: date-time}
        order_id: {type: integer, format: int64}
        reference: {type: [string, "null"], description: Of the payment or the refund.}
        expires_at: {type: string, format: date-time, description: "Of `extended`: the new deadline."}
        items: {$ref: "#/components/schemas/Units", description: Of `refunded`.}
        restock: {type: boolean, description: Of `refunded`.}
        result: {type: string, description: "Of `payment_refused`: what pay answered."}
        amount: {type: [string, "null"], description: "Of `payment_refused`: what pay was given."}
        order:
          description: As it is when read. Null only if somebody has deleted its row.
          oneOf: [{$ref: "#/components/schemas/Order"}, {type: "null"}]
    Decision:
      type: object
      description: The front's openapi.yaml has every member.
      required: [id, status, user_id]
      properties:
        id: {type: string}
        status: {type: string}
        user_id: {type: string}
        order_id: {type: integer, format: int64}
    Health:
      type: object
      required: [status]
      properties:
        status: {const: ok}
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
