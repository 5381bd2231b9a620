apiVersion: apps/v1
kind: Deployment
metadata: {name: orderq-worker}
spec:
  replicas: 2
  strategy: {type: Recreate} # a worker runs only on its own version of the schema
  selector: {matchLabels: {app.kubernetes.io/name: orderq-worker}}
  template:
    metadata: {labels: {app.kubernetes.io/name: orderq-worker}}
    spec:
      containers:
        - name: orderq
          command: [orderq-worker]
          env: [{name: ORDERQ_WORKER_METRICS_LISTEN, value: "0.0.0.0:9100"}]
          ports: [{name: metrics, containerPort: 9100}]
          # /healthz fails while a server is down, which a restart would not mend.
          livenessProbe: {httpGet: {path: /livez, port: metrics}, periodSeconds: 5, timeoutSeconds: 3}
          readinessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 2, timeoutSeconds: 3}
          resources: {requests: {cpu: 500m, memory: 128Mi}}
      volumes:
        - name: secrets
          secret:
            items: [{key: redis, path: redis}, {key: postgres, path: postgres}, {key: read-token, path: read-token}]
