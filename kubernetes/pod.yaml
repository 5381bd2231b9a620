# Merged into every Deployment and Job. Each names its container "orderq", and lists the secrets that it may read.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: orderq
          image: orderq
          envFrom: [{configMapRef: {name: orderq}}]
          volumeMounts: [{name: secrets, mountPath: /run/secrets/orderq, readOnly: true}]
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes:
        - name: secrets
          secret: {secretName: orderq, defaultMode: 0440}
