# Prometheus alert rules. They expect workers to be scraped as job "orderq-worker", fronts as "orderq-front" and orders
# APIs as "orderq-api", every 5 s. What turns buyers away then fires within half a minute, while a short sale can still
# be saved. The manual's monitoring page says what to do about each.
#
# Every worker reports the same queue, so the queue's rules keep one series. With several queues, give each scrape
# target a "queue" label.
groups:
  - name: orderq
    rules:
      - alert: OrderqNoWorker
        expr: max by (queue) (up{job="orderq-worker"}) == 0 or absent(up{job="orderq-worker"})
        for: 10s
        labels: {severity: critical}
        annotations:
          summary: No worker is running, so nothing is decided.

      - alert: OrderqProcessDown
        expr: up{job=~"orderq-(worker|front|api)"} == 0
        for: 15s
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} on {{ $labels.instance }} does not answer."

      - alert: OrderqRedisDown
        expr: orderq_redis_up == 0
        for: 10s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use Redis."

      - alert: OrderqPostgresDown
        expr: orderq_postgres_up == 0
        for: 10s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use PostgreSQL."

      - alert: OrderqStalled
        expr: max by (queue) (orderq_problem{kind="stalled"}) == 1
        for: 10s
        labels: {severity: critical}
        annotations:
          summary: Intents are waiting, but nothing is decided.

      # These two cover every kind of problem that has no rule of its own.
      - alert: OrderqCriticalProblem
        expr: max by (queue, kind) (orderq_problem{severity="critical", kind!~"redis_down|postgres_down|stalled"}) == 1
        for: 10s
        labels: {severity: critical}
        annotations:
          summary: "Buyers are not being served: {{ $labels.kind }}. orderq-admin status has the details."

      - alert: OrderqProblem
        expr: max by (queue, kind) (orderq_problem{severity="warning", kind!~"paused|dead_letters"}) == 1
        for: 15s
        labels: {severity: warning}
        annotations:
          summary: "The sale needs attention: {{ $labels.kind }}. orderq-admin status has the details."

      - alert: OrderqSlowDecisions
        expr: histogram_quantile(0.99, sum by (queue, le) (rate(orderq_decision_delay_seconds_bucket[30s]))) > 5
        for: 10s
        labels: {severity: warning}
        annotations:
          summary: One buyer in a hundred waits more than 5 s for a decision.

      - alert: OrderqQueueNearlyFull
        expr: max by (queue) (orderq_queue_depth / orderq_queue_max_depth) > 0.8
        for: 10s
        labels: {severity: critical}
        annotations:
          summary: The queue is over 80% of queue.max_depth.

      - alert: OrderqTurningBuyersAway
        expr: >
          sum by (queue) (rate(orderq_replies_total{status=~"busy|unavailable"}[30s]))
          / sum by (queue) (rate(orderq_replies_total[30s])) > 0.05
        for: 10s
        labels: {severity: warning}
        annotations:
          summary: Over 5% of replies are busy or unavailable.

      - alert: OrderqDeadLetters
        expr: max by (queue) (orderq_dead_letters) > 0
        for: 10s
        labels: {severity: warning}
        annotations:
          summary: Some entries in the queue could not be decided.

      # One that has stopped is also the problem webhook_stuck.
      - alert: OrderqWebhookBehind
        expr: max by (queue) (orderq_webhook_lag_seconds) > 60
        for: 15s
        labels: {severity: warning}
        annotations:
          summary: The webhook is over a minute behind the feed.

      - alert: OrderqPausedWithBuyers
        expr: max by (queue) (orderq_paused) == 1 and max by (queue) (orderq_queue_depth) > 0
        for: 15s
        labels: {severity: warning}
        annotations:
          summary: Buyers are waiting in a paused queue.

      - alert: OrderqLeftPaused
        expr: max by (queue) (orderq_paused) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The queue has been paused for 15 minutes.
