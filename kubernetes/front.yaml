apiVersion: apps/v1
kind: Deployment
metadata: {name: orderq-front}
spec:
  replicas: 2
  selector: {matchLabels: {app.kubernetes.io/name: orderq-front}}
  template:
    metadata: {labels: {app.kubernetes.io/name: orderq-front}}
    spec:
      containers:
        - name: orderq
          command: [orderq-producer, serve]
          env:
            - {name: ORDERQ_HTTP_LISTEN, value: "0.0.0.0:8080"}
            - {name: ORDERQ_HTTP_TOKEN_FILE, value: /run/secrets/orderq/token}
          ports: [{name: http, containerPort: 8080}]
          livenessProbe: {httpGet: {path: /livez, port: http}, periodSeconds: 5, timeoutSeconds: 3}
          readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, timeoutSeconds: 3}
          # The Service goes on sending requests for a moment after a pod is told to stop.
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          resources: {requests: {cpu: 500m, memory: 128Mi}}
      volumes:
        - name: secrets
          secret:
            items: [{key: redis, path: redis}, {key: token, path: token}, {key: read-token, path: read-token}]
---
apiVersion: v1
kind: Service
metadata: {name: orderq-front}
spec:
  selector: {app.kubernetes.io/name: orderq-front}
  ports: [{name: http, port: 8080, targetPort: http}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: orderq-front}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app.kubernetes.io/name: orderq-front}}
