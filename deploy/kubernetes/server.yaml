apiVersion: apps/v1
kind: Deployment
metadata:
  name: gavel-server
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: gavel, app.kubernetes.io/component: server }
  template:
    metadata:
      labels: { app.kubernetes.io/name: gavel, app.kubernetes.io/component: server }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "2359" }
    spec:
      automountServiceAccountToken: false
      # A service named postgres or redis would otherwise set Gavel's keys.
      enableServiceLinks: false
      # Time to finish what is under way.
      terminationGracePeriodSeconds: 120
      containers:
        - name: server
          image: gavel-server
          envFrom:
            - configMapRef: { name: gavel-settings }
            - secretRef: { name: gavel }
          env:
            # The pod does not start without this key. Callers on other nodes need it, since a
            # server with no API key serves only its own subnet. Probes pass either way.
            - name: AUTHN_TOKEN
              valueFrom:
                secretKeyRef: { name: gavel, key: AUTHN_TOKEN }
          ports:
            - { name: http, containerPort: 2358 }
            - { name: metrics, containerPort: 2359 }
          startupProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          # Not /readyz: an outage of Redis would take every server out at once, though they
          # still accept submissions.
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Keeps listening until the service has stopped sending requests here.
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: 250m, memory: 128Mi }
            limits: { memory: 2Gi }
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          volumeMounts:
            - { name: data, mountPath: /var/lib/gavel }
      volumes:
        - { name: data, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: gavel
spec:
  selector: { app.kubernetes.io/name: gavel, app.kubernetes.io/component: server }
  ports:
    - { name: http, port: 2358, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gavel-server
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: gavel, app.kubernetes.io/component: server }
