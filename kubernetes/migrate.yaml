apiVersion: batch/v1
kind: Job
metadata: {name: orderq-migrate}
spec:
  ttlSecondsAfterFinished: 600 # a Job cannot be changed, so it makes way for the next
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: orderq
          command: [orderq-admin, migrate]
          resources: {requests: {cpu: 100m, memory: 32Mi}}
      volumes:
        - name: secrets
          secret:
            items: [{key: postgres, path: postgres}]
