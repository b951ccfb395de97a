apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nnservd
  labels: {app.kubernetes.io/name: nnservd}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: nnservd}
