apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: every-shard
spec:
  # As many as kehai.toml lists for each shard.
  replicas: 2
  template:
    spec:
      containers:
        - name: kehai
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: KEHAI_NODE
              value: $(POD_NAME).kehai-nodes:8080
