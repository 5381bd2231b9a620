# Settings for orderq-worker, orderq-producer and orderq-admin. The values shown are the defaults.
# The environment overrides any of them: ORDERQ_REDIS_URL for redis.url, and so on.
# A relative path starts from this file's folder.

redis:
  # redis://user:password@host:port/database, rediss://... for TLS, or unix:///path?db=0. For a Cluster, any node.
  # valkey:// and valkeys:// mean the same.
  #url: redis://127.0.0.1:6379

  # A file that holds the password, in place of one in the URL.
  #password_file:

  # The authority that signed the server's certificate, if the system does not trust it already.
  #ca_file:

  # Our own certificate and its unencrypted key, as PEM, for a Redis that asks for one, as it does by default under TLS.
  # The key may be in the certificate's file instead.
  #cert_file:
  #key_file:

  # To find the primary through Sentinel: host:port,host:port, and the name that they watch. The URL then gives only
  # TLS, user, password and database.
  #sentinels:
  #master_name:
  #sentinel_password_file:

  # What "queued" means: fsync (the default for one server), replica (under Sentinel or Cluster) or unchecked.
  # The manual's page on configuration explains them.
  #durability:

postgres:
  # Any libpq connection string. Of several hosts, the writable one is used.
  #url: postgresql:///orderq

  # A file that holds the password.
  #password_file:

queue:
  # The Redis list. Every other key starts with {name}:
  #name: orderq

  # Intents that may wait in all, before the producer answers "busy".
  #max_depth: 2000000

  # Intents let in for one goods beyond its stock while none of them is being decided, before "busy".
  # The entrants of a draw are let in up to max_depth.
  #waitlist: 10000

  # How long, and how many, decisions stay in Redis. PostgreSQL keeps them all.
  #result_ttl: 24h
  #max_results: 1000000

worker:
  # Batches settled at once (1 to 64). A worker opens this many PostgreSQL connections, one more, and one for metrics.
  #lanes: 5

  # The most intents in one batch (1 to 20000). A batch never waits to fill.
  #batch_size: 3000

  # host:port for /metrics, /healthz and /livez. Off unless set.
  #metrics_listen:

http:
  # Where `orderq-producer serve` listens.
  #listen: 127.0.0.1:8080

  # A file that holds the token that callers must send. Needed to listen on anything but loopback, for the front, the
  # dashboard and the worker's metrics alike.
  #token_file:

  # A file with another token, which cannot place or look up an intent. It opens only the dashboard, /metrics and the
  # front's goods routes. A dashboard or a worker needs no token_file beside it.
  #read_token_file:

  # A connection that is silent for this long, or takes this long to send a request or take a reply, is closed.
  #idle_timeout: 30s

  # Requests held at once for ?wait=. Beyond that, a request is answered without waiting.
  #max_waiting: 10000

  # The front's threads, each with up to two connections to Redis. 0 is one for every two cores, and at most 4.
  #threads: 0

dashboard:
  # Where `orderq-admin dashboard` listens.
  #listen: 127.0.0.1:8081

api:
  # Where `orderq-admin serve` listens. It also follows http.idle_timeout and http.max_waiting.
  #listen: 127.0.0.1:8082

  # A file with the token that may read orders, pay and refund. It is always needed, and must differ from the others.
  #token_file:

  # The most connections to PostgreSQL (4 to 256). The webhook has one more.
  #connections: 10

webhook:
  # Where `orderq-admin serve` POSTs the feed. Off unless set.
  #url:

  # A file with the signing secret: echo whsec_$(openssl rand -base64 32)
  #secret_file:

  # The authority that signed the receiver's certificate, in place of those that the system trusts.
  #ca_file:

  # How long the receiver may take over a page of up to 100 events, before it is sent again.
  #timeout: 8s
