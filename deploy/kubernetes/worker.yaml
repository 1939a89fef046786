apiVersion: apps/v1
kind: Deployment
metadata:
  name: gavel-worker
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: gavel, app.kubernetes.io/component: worker }
  template:
    metadata:
      labels: { app.kubernetes.io/name: gavel, app.kubernetes.io/component: worker }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "2359" }
    spec:
      automountServiceAccountToken: false
      # A service named postgres or redis would otherwise set Gavel's keys.
      enableServiceLinks: false
      # Time to finish what is under way.
      terminationGracePeriodSeconds: 120
      containers:
        - name: worker
          image: gavel-worker
          envFrom:
            - configMapRef: { name: gavel-settings }
            - secretRef: { name: gavel }
          env:
            - { name: COUNT, value: "2" }
          ports:
            - { name: metrics, containerPort: 2359 }
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 6
          # A core and a gigabyte for each slot. A CPU limit would stretch programs' wall time.
          resources:
            requests: { cpu: "2", memory: 2560Mi }
            limits: { memory: 2560Mi }
          # These rights are the worker's. The programs that it runs have none of them.
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add:
                - SYS_ADMIN # makes the container's own cgroup writable, and mounts the sandboxes
                - SETUID # gives each slot a user id of its own
                - SETGID # and a group id
            # The runtime's profile forbids every mount.
            appArmorProfile: { type: Unconfined }
            # The runtime's filter forbids pivot_root. Where you can put files on the nodes, use
            # deploy/docker/worker-seccomp.json as a Localhost profile.
            seccompProfile: { type: Unconfined }
          volumeMounts:
            - { name: data, mountPath: /var/lib/gavel }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: data, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
