openapi: 3.1.0
info:
  title: orderq
  version: "1"
  description: >
    The HTTP front, `orderq-producer serve`. The caller is the shop's back end, which vouches for `user_id`.
    Every route answers from Redis alone. An unknown path gets 404 and a wrong method 405, each with an Error.
servers:
  - url: http://127.0.0.1:8080
security:
  - bearer: []
  - basic: []
  - {} # while http.token_file is unset, which only loopback allows

paths:
  /v1/intents:
    post:
      operationId: submitIntent
      summary: Ask to buy
      description: Safe to repeat with the same `id`, which gets the same decision and at most one order.
      parameters:
        - $ref: "#/components/parameters/wait"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Intent"}}}
      responses:
        "200": {$ref: "#/components/responses/Accepted"}
        "202": {$ref: "#/components/responses/Queued"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Refused"}
        "413":
          description: The body is over 64 KiB. The connection is closed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "415":
          description: The Content-Type is not application/json.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "422":
          description: This id was used for another user, goods or quantity. The first use stands.
          content: {application/json: {schema: {$ref: "#/components/schemas/Conflict"}}}
        "503": {$ref: "#/components/responses/TryAgain"}

  /v1/intents/{id}:
    get:
      operationId: getResult
      summary: Look up the decision
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/wait"
      responses:
        "200": {$ref: "#/components/responses/Accepted"}
        "202": {$ref: "#/components/responses/Queued"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404":
          description: >
            Redis does not know this id: it was never queued, the gate refused it, or its result has been trimmed.
            `orderq.order_log` keeps every worker's decision.
          content: {application/json: {schema: {$ref: "#/components/schemas/NotFound"}}}
        "409": {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/TryAgain"}

  /v1/goods:
    get:
      operationId: listGroup
      summary: Read the goods of a group, such as a shoe's sizes
      description: In order of id, 1,000 at a time.
      security: [{bearer: []}, {readBearer: []}, {basic: []}, {}]
      parameters:
        - {name: group, in: query, required: true, schema: {$ref: "#/components/schemas/Id"}}
        - {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}}
      responses:
        "200":
          description: Its goods.
          content:
            application/json:
              schema:
                type: object
                required: [goods]
                additionalProperties: false
                properties:
                  goods: {type: array, items: {$ref: "#/components/schemas/Goods"}}
                  next_offset: {type: integer, description: Only if more follow.}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404":
          description: There is no such group, or no worker has read it yet.
          content: {application/json: {schema: {$ref: "#/components/schemas/NotFound"}}}
        "503": {$ref: "#/components/responses/TryAgain"}

  /v1/goods/{id}:
    get:
      operationId: getGoods
      summary: Read the stock and the sale window
      description: The gate's snapshot of the goods, at most a second old while a worker runs.
      security: [{bearer: []}, {readBearer: []}, {basic: []}, {}]
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200":
          description: The goods.
          content: {application/json: {schema: {$ref: "#/components/schemas/Goods"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404":
          description: There is no such goods, or no worker has read it yet.
          content: {application/json: {schema: {$ref: "#/components/schemas/NotFound"}}}
        "503": {$ref: "#/components/responses/TryAgain"}

  /healthz:
    get:
      operationId: getHealth
      summary: Whether this front can queue intents
      security: []
      responses:
        "200":
          description: It can.
          content: {application/json: {schema: {const: {status: ok}}}}
        "503":
          description: Redis is unreachable, or does not meet `redis.durability`.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}

  /livez:
    get:
      operationId: getLiveness
      summary: Whether this process still runs, whatever the state of Redis
      security: []
      responses:
        "200":
          description: It does.
          content: {application/json: {schema: {const: {status: ok}}}}

  /metrics:
    get:
      operationId: getMetrics
      summary: This front's counters, for Prometheus
      security: [{bearer: []}, {readBearer: []}, {basic: []}, {}]
      responses:
        "200":
          description: Prometheus text.
          content: {text/plain: {schema: {type: string}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: The token in `http.token_file`.}
    readBearer: {type: http, scheme: bearer, description: The token in `http.read_token_file`.}
    basic: {type: http, scheme: basic, description: A token that opens the route as the password of any user name.}

  parameters:
    id:
      name: id
      in: path
      required: true
      description: Percent-encoded.
      schema: {$ref: "#/components/schemas/Id"}
    wait:
      name: wait
      in: query
      description: >
        Seconds to hold the request for a decision, after which the answer is `queued`. With `http.max_waiting`
        requests already held, it is answered at once. Closing the connection, or its sending half, ends the wait
        and leaves the intent queued.
      schema: {type: number, minimum: 0, maximum: 300, default: 0}

  responses:
    Accepted:
      description: The order is committed.
      content: {application/json: {schema: {$ref: "#/components/schemas/Accepted"}}}
    Queued:
      description: The intent is durable in Redis and not yet decided, or it is an entry, whose decision is not final.
      content:
        application/json:
          schema: {oneOf: [{$ref: "#/components/schemas/Queued"}, {$ref: "#/components/schemas/Entry"}]}
    Refused:
      description: No order was made.
      content: {application/json: {schema: {$ref: "#/components/schemas/Refused"}}}
    Invalid:
      description: The intent, the id or `wait` is malformed, and `error` says how.
      content: {application/json: {schema: {$ref: "#/components/schemas/Invalid"}}}
    TryAgain:
      description: Send the request again, with the same id.
      headers:
        Retry-After: {description: In seconds., schema: {type: integer}}
      content: {application/json: {schema: {$ref: "#/components/schemas/TryAgain"}}}
    Unauthorized:
      description: The token is missing or wrong, or does not open this route.
      headers:
        WWW-Authenticate: {schema: {type: string}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Forbidden:
      description: No token is set, and a browser named a Host that is not loopback, as DNS rebinding would.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}

  schemas:
    Id:
      type: string
      minLength: 1
      maxLength: 128
      description: 1 to 128 bytes of UTF-8, without control characters.
    IdOrInteger:
      description: 42 and "42" are the same id.
      oneOf:
        - $ref: "#/components/schemas/Id"
        - type: integer
    Quantity: {type: integer, minimum: 1, maximum: 1000000}
    Time:
      type: string
      format: date-time
      pattern: '^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$'

    Amount: {type: string, pattern: '^\d+(\.\d+)?$', description: An exact decimal.}
    Currency: {type: string, pattern: "^[A-Z]{3}$"}
    WantedQuantity:
      default: 1
      oneOf:
        - $ref: "#/components/schemas/Quantity"
        - {type: [string, "null"], pattern: "^[0-9]+$"}
    MaxPrice:
      description: The most to pay for one unit. Like `meta`, it plays no part in telling a repeat from a conflict.
      oneOf:
        - $ref: "#/components/schemas/Amount"
        - {type: [number, "null"], minimum: 0}
    Item:
      type: object
      required: [goods_id, quantity]
      additionalProperties: false
      properties:
        goods_id: {$ref: "#/components/schemas/Id"}
        quantity: {$ref: "#/components/schemas/Quantity"}
        price: {$ref: "#/components/schemas/Amount", description: Of one unit; only if accepted.}

    Intent:
      type: object
      description: At most 16 KiB, and 64 levels deep. Null in an optional field means that it is left out.
      required: [user_id]
      oneOf: [{required: [goods_id]}, {required: [items]}]
      additionalProperties: false
      properties:
        id:
          $ref: "#/components/schemas/IdOrInteger"
          description: The idempotency key. Without one the front makes one, and a resend is a new purchase.
        user_id: {$ref: "#/components/schemas/IdOrInteger"}
        goods_id: {$ref: "#/components/schemas/IdOrInteger"}
        quantity: {$ref: "#/components/schemas/WantedQuantity"}
        max_price: {$ref: "#/components/schemas/MaxPrice"}
        items:
          description: >
            A basket, in place of the three fields above: one order, all or nothing. Items for one goods are summed,
            with the lowest `max_price`.
          type: array
          minItems: 1
          maxItems: 50
          items:
            type: object
            required: [goods_id]
            additionalProperties: false
            properties:
              goods_id: {$ref: "#/components/schemas/IdOrInteger"}
              quantity: {$ref: "#/components/schemas/WantedQuantity"}
              max_price: {$ref: "#/components/schemas/MaxPrice"}
        meta:
          description: Stored in `orders.meta`. Null and the empty array mean none.
          type: [object, array, "null"]
          maxItems: 0

    Queued:
      type: object
      required: [id, status, position]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/Id"}
        status: {const: queued}
        position: {type: integer, minimum: 1, description: Its place in the queue when it joined.}
    Entry:
      type: object
      description: In a draw, or on a standby list. It ends a `wait`; ask again later for the final decision.
      required: [id, status, user_id]
      oneOf: [{required: [goods_id, quantity]}, {required: [items]}]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/Id"}
        status: {enum: [entered, standby]}
        user_id: {$ref: "#/components/schemas/Id"}
        goods_id: {$ref: "#/components/schemas/Id"}
        quantity: {$ref: "#/components/schemas/Quantity"}
        items: {type: array, items: {$ref: "#/components/schemas/Item"}}
        position: {type: integer, minimum: 1, description: Its place on the standby list when it joined.}
    Accepted:
      type: object
      required: [id, status, user_id, order_id]
      oneOf: [{required: [goods_id, quantity, price]}, {required: [items, total]}]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/Id"}
        status: {const: accepted}
        user_id: {$ref: "#/components/schemas/Id"}
        goods_id: {$ref: "#/components/schemas/Id"}
        quantity: {$ref: "#/components/schemas/Quantity"}
        order_id: {type: integer, format: int64, minimum: 1, maximum: 999999999999999}
        price: {$ref: "#/components/schemas/Amount", description: Of one unit.}
        items: {type: array, items: {$ref: "#/components/schemas/Item"}, description: Sorted by goods.}
        total: {$ref: "#/components/schemas/Amount"}
        currency: {$ref: "#/components/schemas/Currency"}
        expires_at:
          $ref: "#/components/schemas/Time"
          description: When the order expires unless paid. Absent if none of its goods has `pay_within`.
    Refused:
      type: object
      required: [id, status, user_id]
      oneOf: [{required: [goods_id, quantity]}, {required: [items]}]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/Id"}
        status:
          enum: [unknown_goods, not_on_sale, mixed_currencies, sold_out, limit_reached, price_changed, withdrawn]
          description: The first of these that holds for any item; the last is only for an entry.
        user_id: {$ref: "#/components/schemas/Id"}
        goods_id: {$ref: "#/components/schemas/Id", description: Of a basket; the one at fault.}
        quantity: {$ref: "#/components/schemas/Quantity"}
        items: {type: array, items: {$ref: "#/components/schemas/Item"}}
        group: {$ref: "#/components/schemas/Id", description: If a group is full or sets the limit.}
        error: {type: string, description: If the shop's own constraint or trigger withdrew the entry.}
    Conflict:
      type: object
      required: [id, status]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/Id"}
        status: {const: conflict}
    Invalid:
      type: object
      required: [status, error]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/Id"}
        status: {const: invalid}
        error: {type: string}
    TryAgain:
      type: object
      required: [id, status]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/Id"}
        status:
          enum: [busy, unavailable]
          description: >
            `busy`: the queue, this goods' share of it or Redis is full, and nothing was queued.
            `unavailable`: Redis did not confirm, so the intent may or may not be queued.
        error: {type: string}
    NotFound:
      type: object
      required: [id, status]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/Id"}
        status: {const: not_found}
    Goods:
      type: object
      required: [id, stock, available, on_sale, price, currency, starts_at, ends_at, as_of, now]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/Id"}
        stock: {type: integer, format: int64, minimum: 0, description: Units left.}
        available: {type: integer, format: int64, minimum: 0, description: The least that it and its groups have left.}
        on_sale: {type: boolean}
        price:
          description: Null only between an upgrade and the first new worker.
          oneOf: [{$ref: "#/components/schemas/Amount"}, {type: "null"}]
        currency:
          oneOf: [{$ref: "#/components/schemas/Currency"}, {type: "null"}]
        draw_at: {$ref: "#/components/schemas/Time", description: With the next two; only if it has a draw.}
        seed_hash: {type: string, pattern: "^[0-9a-f]{64}$"}
        seed: {type: [string, "null"], pattern: "^[0-9a-f]{64}$", description: Null until the draw is made.}
        as_of:
          description: When a worker last vouched for all this. After 5 s the gate refuses nobody by it.
          oneOf: [{$ref: "#/components/schemas/Time"}, {type: "null"}]
        starts_at:
          oneOf: [{$ref: "#/components/schemas/Time"}, {type: "null"}]
        ends_at:
          description: Exclusive.
          oneOf: [{$ref: "#/components/schemas/Time"}, {type: "null"}]
        now:
          $ref: "#/components/schemas/Time"
          description: The clock that judges the window, for a countdown.
    Error:
      type: object
      required: [error]
      additionalProperties: false
      properties:
        error: {type: string}
