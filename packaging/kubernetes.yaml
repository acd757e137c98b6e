# A head and GPU nodes. First make the token:
#   kubectl create secret generic raylite --from-file=token=<(openssl rand -hex 32)
apiVersion: v1
kind: Service
metadata:
  name: raylite-head
spec:
  selector: { app: raylite-head }
  ports: [{ name: head, port: 7380 }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: raylite-head
spec:
  serviceName: raylite-head
  selector:
    matchLabels: { app: raylite-head }
  template:
    metadata:
      labels: { app: raylite-head }
    spec:
      terminationGracePeriodSeconds: 60
      securityContext: { runAsNonRoot: true, fsGroup: 10001 }
      containers:
        - name: raylite
          image: raylite
          args: [start, --head, --foreground, --host, 0.0.0.0, --port, "7380", --cpus, "0", --token-file, /secret/token]
          workingDir: /runs
          readinessProbe: &probe
            exec:
              command: [raylite, status]
            timeoutSeconds: 15
          livenessProbe: *probe
          volumeMounts:
            - { name: token, mountPath: /secret, readOnly: true }
            - { name: runs, mountPath: /runs }
      volumes:
        - { name: token, secret: { secretName: raylite } }
  volumeClaimTemplates:
    - metadata:
        name: runs
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 50Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: raylite-nodes
spec:
  replicas: 2
  selector:
    matchLabels: { app: raylite-node }
  template:
    metadata:
      labels: { app: raylite-node }
    spec:
      terminationGracePeriodSeconds: 60
      securityContext: { runAsNonRoot: true }
      containers:
        - name: raylite
          image: raylite
          args: [start, --address, "raylite-head:7380", --foreground, --token-file, /secret/token]
          resources:
            limits: { nvidia.com/gpu: 1, cpu: 8 }
          readinessProbe:
            exec:
              command: [raylite, status]
            timeoutSeconds: 15
          volumeMounts:
            - { name: token, mountPath: /secret, readOnly: true }
      volumes:
        - { name: token, secret: { secretName: raylite } }
