# What clients call: any ready node answers any request.
apiVersion: v1
kind: Service
metadata:
  name: kehai
spec:
  selector:
    app.kubernetes.io/name: kehai
  ports:
    - name: http
      port: 8080
      targetPort: http
---
# Gives each pod a lasting name, POD.kehai-nodes, also while it catches up.
apiVersion: v1
kind: Service
metadata:
  name: kehai-nodes
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: kehai
  ports:
    - name: http
      port: 8080
      targetPort: http
