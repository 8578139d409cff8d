apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../replicas
nameSuffix: -shard-1
labels:
  - pairs: {app.kubernetes.io/component: shard-1}
    includeSelectors: true
