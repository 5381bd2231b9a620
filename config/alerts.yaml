# Prometheus alert rules. They expect workers to be scraped as job "orderq-worker" and fronts as job "orderq-front",
# every 15 s or faster. The manual's operations page says what to do about each.
#
# Every worker reports the same queue, so the queue's rules keep one series. With several queues, give each scrape
# target a "queue" label.
groups:
  - name: orderq
    rules:
      - alert: OrderqNoWorker
        expr: max by (queue) (up{job="orderq-worker"}) == 0 or absent(up{job="orderq-worker"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No worker is running, so nothing is decided.

      - alert: OrderqProcessDown
        expr: up{job=~"orderq-(worker|front)"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} on {{ $labels.instance }} does not answer."

      - alert: OrderqRedisDown
        expr: orderq_redis_up == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use Redis."

      - alert: OrderqPostgresDown
        expr: orderq_postgres_up == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use PostgreSQL."

      - alert: OrderqStalled
        expr: orderq_healthy == 0 and orderq_redis_up == 1 and orderq_postgres_up == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: Intents are waiting and both servers answer, but nothing is decided.

      - alert: OrderqSlowDecisions
        expr: histogram_quantile(0.99, sum by (queue, le) (rate(orderq_decision_delay_seconds_bucket[2m]))) > 5
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: One buyer in a hundred waits more than 5 s for a decision.

      - alert: OrderqQueueNearlyFull
        expr: max by (queue) (orderq_queue_depth / orderq_queue_max_depth) > 0.8
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: The queue is over 80% of queue.max_depth.

      - alert: OrderqTurningBuyersAway
        expr: >
          sum by (queue) (rate(orderq_replies_total{status=~"busy|unavailable"}[2m]))
          / sum by (queue) (rate(orderq_replies_total[2m])) > 0.05
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of replies are busy or unavailable.

      - alert: OrderqDeadLetters
        expr: max by (queue) (orderq_dead_letters) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Some entries in the queue could not be decided.

      - alert: OrderqLeftPaused
        expr: max by (queue) (orderq_paused) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The queue has been paused for 15 minutes.
