apiVersion: apps/v1
kind: Deployment
metadata: {name: orderq-api}
spec:
  replicas: 2
  selector: {matchLabels: {app.kubernetes.io/name: orderq-api}}
  template:
    metadata: {labels: {app.kubernetes.io/name: orderq-api}}
    spec:
      containers:
        - name: orderq
          command: [orderq-admin, serve]
          env:
            - {name: ORDERQ_API_LISTEN, value: "0.0.0.0:8082"}
            - {name: ORDERQ_API_TOKEN_FILE, value: /run/secrets/orderq/api-token}
          ports: [{name: http, containerPort: 8082}]
          livenessProbe: {httpGet: {path: /livez, port: http}, periodSeconds: 5, timeoutSeconds: 3}
          readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, timeoutSeconds: 3}
          # The Service goes on sending requests for a moment after a pod is told to stop.
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          resources: {requests: {cpu: 250m, memory: 128Mi}}
      volumes:
        - name: secrets
          secret:
            items:
              - {key: postgres, path: postgres}
              - {key: api-token, path: api-token}
              - {key: read-token, path: read-token}
---
apiVersion: v1
kind: Service
metadata: {name: orderq-api}
spec:
  selector: {app.kubernetes.io/name: orderq-api}
  ports: [{name: http, port: 8082, targetPort: http}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: orderq-api}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app.kubernetes.io/name: orderq-api}}
