apiVersion: v1
kind: Service
metadata:
  name: nnservd
  labels: {app.kubernetes.io/name: nnservd}
spec:
  selector: {app.kubernetes.io/name: nnservd}
  ports:
    - {name: http, port: 8000, targetPort: http}
