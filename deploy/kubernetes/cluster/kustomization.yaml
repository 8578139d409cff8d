# 2 shards x 2 replicas, on a Kafka that you run. docs/deploy.md says how to apply it.
# Each shard has its own StatefulSet and budget, so that no rollout or drain takes all its replicas.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kehai
resources:
  - ../common
  - shard-0
  - shard-1
patches:
  - path: node.yaml
    target: {kind: StatefulSet}
images:
  - name: kehai
    newName: registry.example.com/kehai
    newTag: 0.1.0
# Generated names carry a hash of the contents, so a change restarts the pods in turn.
configMapGenerator:
  - name: kehai-config
    files: [kehai.toml]
secretGenerator:
  - name: kehai-keys
    envs: [keys.env]
