# kubectl apply -k config/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yml
  - service.yml
  - disruption-budget.yml
  - autoscaler.yml
images:
  # Name the registry that you pushed the image to.
  - name: nnservd
    newName: registry.example.com/nnservd
    newTag: latest
