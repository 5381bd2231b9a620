# `kubectl apply -k kubernetes`, once the Secret "orderq" exists. See docs/containers.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [migrate.yaml, worker.yaml, front.yaml, api.yaml]

# Where you pushed the image.
images:
  - {name: orderq, newName: registry.example.com/orderq, newTag: 0.1.0}

# Your servers, and any other setting. A change here restarts the pods.
configMapGenerator:
  - name: orderq
    literals:
      - ORDERQ_REDIS_URL=redis://redis:6379
      - ORDERQ_REDIS_PASSWORD_FILE=/run/secrets/orderq/redis
      - ORDERQ_POSTGRES_URL=postgresql://orderq@postgres:5432/orderq
      - ORDERQ_POSTGRES_PASSWORD_FILE=/run/secrets/orderq/postgres
      - ORDERQ_HTTP_READ_TOKEN_FILE=/run/secrets/orderq/read-token

# What every pod has in common.
patches:
  - {path: pod.yaml, target: {kind: Deployment|Job}}
