apiVersion: v1
kind: Namespace
metadata:
  name: gavel
  labels:
    # No stricter standard admits the workers' SYS_ADMIN. No container here is privileged.
    pod-security.kubernetes.io/enforce: privileged
