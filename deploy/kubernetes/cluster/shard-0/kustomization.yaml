apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../replicas
nameSuffix: -shard-0
labels:
  - pairs: {app.kubernetes.io/component: shard-0}
    includeSelectors: true
