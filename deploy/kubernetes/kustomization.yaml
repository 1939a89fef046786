# docs/deploy.md says what these need: two images, a secret, PostgreSQL and Redis.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gavel
resources:
  - namespace.yaml
  - server.yaml
  - worker.yaml
  - network-policy.yaml
  # Needs KEDA and Prometheus. Without them, remove it and give the workers `replicas`.
  - autoscaling.yaml
images:
  - { name: gavel-server, newName: registry.example/gavel-server, newTag: 0.2.0 }
  - { name: gavel-worker, newName: registry.example/gavel-worker, newTag: 0.2.0 }
configMapGenerator:
  - name: gavel-settings
    literals:
      - LOG_FORMAT=json
      - SANDBOX=cgroup
      # A server with an API key would otherwise let callers aim callbacks into the cluster.
      - CALLBACKS_ALLOW_PRIVATE=false
