apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: nnservd
  labels: {app.kubernetes.io/name: nnservd}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: nnservd}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    # Waiting requests for each pod, by the rule in prometheus-adapter.yml. Stay under four for each
    # thread, where an overloaded server may cut its queue off.
    - type: Pods
      pods:
        metric: {name: nnservd_queue_depth}
        target: {type: AverageValue, averageValue: "2"}
    # Queues are empty as soon as there are enough pods, so alone they would take those away again.
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 80}
  behavior:
    # A queue grows far faster than the load that causes it.
    scaleUp:
      policies:
        - {type: Percent, value: 100, periodSeconds: 60}
    scaleDown:
      policies:
        - {type: Pods, value: 1, periodSeconds: 60}
