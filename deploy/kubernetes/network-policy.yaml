# What is not allowed here is refused, in both directions.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gavel
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: gavel }
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: monitoring }
      ports: [{ port: metrics }]
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    # PostgreSQL and Redis. Add a `to` that says where yours are, and the ports of any PgBouncer
    # or Sentinel.
    - ports: [{ port: 5432 }, { port: 6379 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gavel-clients
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: gavel, app.kubernetes.io/component: server }
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: { gavel-client: "true" }
      ports: [{ port: http }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gavel-callbacks
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: gavel, app.kubernetes.io/component: worker }
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock: { cidr: "2000::/3" }
      ports: [{ port: 80 }, { port: 443 }]
