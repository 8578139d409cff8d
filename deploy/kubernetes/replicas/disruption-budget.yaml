# A drain takes one replica at a time. With a single replica that is a short outage; a budget of 0
# would block the drain instead, until someone deletes the pod.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kehai
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: kehai
