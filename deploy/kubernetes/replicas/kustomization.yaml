# One set of replicas. An overlay adds the ConfigMap kehai-config and the Secret kehai-keys.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - statefulset.yaml
  - disruption-budget.yaml
