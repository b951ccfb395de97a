apiVersion: apps/v1
kind: Deployment
metadata:
  name: nnservd
  labels: {app.kubernetes.io/name: nnservd}
spec:
  # The autoscaler sets the number of replicas.
  selector:
    matchLabels: {app.kubernetes.io/name: nnservd}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nnservd}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
    spec:
      # drain-seconds, then timeout-seconds for the answers and as long again for their reading.
      terminationGracePeriodSeconds: 140
      automountServiceAccountToken: false
      # The Service would otherwise define variables that start with NNSERVD_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: nnservd}
      containers:
        - name: nnservd
          image: nnservd
          args: [serve, --models, /models]
          env:
            # Requests keep coming after SIGTERM, until every node and proxy has dropped the pod.
            - {name: NNSERVD_DRAIN_SECONDS, value: "10"}
            - {name: NNSERVD_WATCH, value: "true"}
            - {name: NNSERVD_LOG_FORMAT, value: json}
          ports:
            - {name: http, containerPort: 8000}
          # The number of threads and the memory budget follow the limits.
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          startupProbe:
            httpGet: {path: /v2/health/ready, port: http}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /v2/health/ready, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /v2/health/live, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
      volumes:
        # Yours to provide, on storage that several nodes can read.
        - name: models
          persistentVolumeClaim: {claimName: nnservd-models, readOnly: true}
