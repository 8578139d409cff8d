apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: kehai
spec:
  serviceName: kehai-nodes
  # Without Kafka, a second replica would hold different users.
  replicas: 1
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: kehai
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kehai
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      automountServiceAccountToken: false
      # The Service named kehai would add KEHAI_* variables of its own.
      enableServiceLinks: false
      # Time to write a snapshot. A kill loses nothing, but the next start replays the log.
      terminationGracePeriodSeconds: 300
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      # kustomize narrows this selector to the pod's shard.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: kehai
      containers:
        - name: kehai
          image: kehai
          ports:
            - name: http
              containerPort: 8080
          env:
            - name: KEHAI_CONFIG
              value: /etc/kehai/kehai.toml
          envFrom:
            - secretRef:
                name: kehai-keys
          # max_memory defaults to 60% of the memory limit. There is no CPU limit, because
          # throttling would pause scoring for longer than a bidder waits.
          resources:
            requests:
              cpu: "2"
              memory: 4Gi
            limits:
              memory: 4Gi
          # kehai listens only once its state is restored, which gets 30 minutes.
          startupProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 2
            failureThreshold: 900
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 2
            timeoutSeconds: 2
          lifecycle:
            # Goes on serving until the Service has stopped sending requests here.
            preStop:
              sleep:
                seconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: state
              mountPath: /var/lib/kehai
            - name: config
              mountPath: /etc/kehai
              readOnly: true
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: config
          configMap:
            name: kehai-config
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
