apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: starrocks-lineage
spec:
  maxUnavailable: 1
  # No pod is ready while Neo4j is away, and that must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: starrocks-lineage
      app.kubernetes.io/component: run
