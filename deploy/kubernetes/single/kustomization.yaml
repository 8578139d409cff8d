# One node with its local log. docs/deploy.md says how to apply it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kehai
resources:
  - ../common
  - ../replicas
images:
  - name: kehai
    newName: registry.example.com/kehai
    newTag: 0.1.0
# Generated names carry a hash of the contents, so a change restarts the pod.
configMapGenerator:
  - name: kehai-config
    files: [kehai.toml]
secretGenerator:
  - name: kehai-keys
    envs: [keys.env]
