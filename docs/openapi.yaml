openapi: 3.1.0
info:
  title: Weir decision API
  version: "1"
  description: What `weir serve` answers on `--listen` when it has no `--upstream`.
  license: {name: MIT, identifier: MIT}
servers:
  - url: http://127.0.0.1:8080
security:
  - {}
  - bearer: []
  - header: []

paths:
  /v1/check:
    post:
      operationId: check
      summary: Spend from one limit, or from several, all or nothing
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - $ref: "#/components/schemas/Check"
                - $ref: "#/components/schemas/Checks"
            example: {rule: default, key: alice}
      responses:
        "200":
          description: Allowed, and charged.
          headers: &limitHeaders
            RateLimit-Policy: {$ref: "#/components/headers/RateLimitPolicy"}
            RateLimit: {$ref: "#/components/headers/RateLimit"}
            X-RateLimit-Limit: {$ref: "#/components/headers/Limit"}
            X-RateLimit-Remaining: {$ref: "#/components/headers/Remaining"}
            X-RateLimit-Reset: {$ref: "#/components/headers/Reset"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Answer"}
        "429":
          description: Denied. Nothing was charged.
          headers: &denialHeaders
            Retry-After: {$ref: "#/components/headers/RetryAfter"}
            RateLimit-Policy: {$ref: "#/components/headers/RateLimitPolicy"}
            RateLimit: {$ref: "#/components/headers/RateLimit"}
            X-RateLimit-Limit: {$ref: "#/components/headers/Limit"}
            X-RateLimit-Remaining: {$ref: "#/components/headers/Remaining"}
            X-RateLimit-Reset: {$ref: "#/components/headers/Reset"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Answer"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/settle:
    post:
      operationId: settle
      summary: Correct a reservation to its actual cost, or release a lease
      description: Safe to repeat, on any instance that shares the store.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [receipt]
              additionalProperties: false
              properties:
                receipt: {type: string}
                actual:
                  type: integer
                  format: int64
                  minimum: 0
                  maximum: 1000000000000
                  description: What was used. The default is what was reserved. A lease ignores it.
      responses:
        "200":
          description: The receipt is closed.
          content:
            application/json:
              schema:
                type: object
                required: [settled]
                properties:
                  settled: {type: boolean, description: False if it was settled before or has expired.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/renew:
    post:
      operationId: renew
      summary: Restart the life of a lease or a reservation
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [receipt]
              additionalProperties: false
              properties:
                receipt: {type: string}
      responses:
        "200":
          description: Whether the receipt is still open.
          content:
            application/json:
              schema:
                type: object
                required: [renewed]
                properties:
                  renewed: {type: boolean, description: False if it was settled or has expired.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/auth:
    parameters: &forwarded
      - {name: X-Forwarded-Method, in: header, schema: {type: string}}
      - {name: X-Forwarded-Uri, in: header, schema: {type: string}}
      - {name: X-Forwarded-Host, in: header, schema: {type: string}}
      - {name: X-Forwarded-For, in: header, schema: {type: string}}
    get:
      operationId: auth
      summary: Forward auth, which applies the rules to the request that a proxy describes
      description: Any method is accepted.
      responses:
        "200": &authAllowed
          description: Allowed, and charged.
          headers: *limitHeaders
        "429": &authDenied
          description: Denied.
          headers: *denialHeaders
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/auth/nginx:
    parameters: *forwarded
    get:
      operationId: authNginx
      summary: Forward auth for nginx, whose auth_request cannot take a 429
      responses:
        "200": *authAllowed
        "403": *authDenied
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: The value of --token.}
    header: {type: apiKey, in: header, name: X-Weir-Token, description: The value of --token.}

  headers:
    RateLimitPolicy: {description: Every enforced limit., schema: {type: string}}
    RateLimit: {description: "The limit that denied, or else the tightest.", schema: {type: string}}
    Limit: {schema: {type: integer, format: int64}}
    Remaining: {schema: {type: integer, format: int64}}
    Reset: {description: "When the limit is whole again, in Unix seconds.", schema: {type: integer, format: int64}}
    RetryAfter: {description: "Seconds, rounded up. Absent if no wait would help.", schema: {type: integer}}

  responses:
    Problem:
      description: >-
        400 for a bad request or an unknown rule, 401 for a missing or wrong token, 403 for a
        caller that is not let in, 413 for a body above 256 KiB, 503 if the store cannot decide.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}

  schemas:
    Check:
      type: object
      required: [rule]
      additionalProperties: false
      properties:
        rule: {type: string, minLength: 1}
        key: {type: string, description: Whose limit it is. Only a global rule can do without.}
        cost: {type: integer, format: int64, minimum: 0, description: The default is the rule's. 0 spends nothing.}
        plan: {type: string, description: An unknown plan gets the rule's own limit.}
        reserve: {type: boolean, description: Makes the cost an estimate and adds a receipt to the answer.}

    Checks:
      type: object
      required: [checks]
      additionalProperties: false
      properties:
        checks:
          type: array
          minItems: 1
          maxItems: 100
          items: {$ref: "#/components/schemas/Check"}
        reserve: {type: boolean, description: Reserves in every check.}

    Answer:
      type: object
      required: [allowed, limit, remaining, retry_after, reset_after, degraded]
      properties:
        allowed: {type: boolean}
        rule: {type: string, description: "The rule that denied, or else the tightest."}
        limit: {type: integer, format: int64, description: The most that remaining can be.}
        remaining: {type: integer, format: int64, minimum: 0}
        retry_after: {type: number, minimum: 0, description: Seconds until the same call passes.}
        reset_after: {type: number, minimum: 0, description: Seconds until remaining is back at limit.}
        degraded: {type: boolean, description: "Redis was out of reach, or memory at its cap."}
        unlimited: {type: boolean, description: "No limit was enforced, and limit and remaining are 2^53 - 1."}
        locked_out: {type: boolean}
        impossible: {type: boolean, description: "The cost exceeds the whole limit, so no wait would help."}
        shadow_denied: {type: boolean, description: A shadow rule would have denied.}
        receipt: {type: string, description: For /v1/settle and /v1/renew.}
        checks:
          type: array
          description: Each check's own answer, in order, if the request had checks.
          items: {$ref: "#/components/schemas/Answer"}

    Problem:
      type: object
      required: [type, title, status, detail]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        detail: {type: string}
        violated-policies: {type: array, items: {type: string}}
