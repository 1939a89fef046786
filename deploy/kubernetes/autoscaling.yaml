apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: gavel-worker
spec:
  scaleTargetRef: { name: gavel-worker }
  # Servers learn which languages exist from the workers.
  minReplicaCount: 1
  maxReplicaCount: 8
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        # Running submissions count too, or workers that just keep up would be removed.
        query: max(avg_over_time(gavel_queue_length[1m]) + avg_over_time(gavel_slots_busy[1m]))
        # Submissions for each worker: its COUNT.
        threshold: "2"
        # No answer is not an empty queue.
        ignoreNullValues: "false"
