# Two workers, on a PostgreSQL of your own. Push the image of deploy/Dockerfile to your registry and
# name it below. The .env holds MIDWATCH_DATABASE_URL and the other secrets.
#
#   kubectl create namespace midwatch
#   kubectl --namespace midwatch create secret generic midwatch --from-env-file .env
#   kubectl --namespace midwatch create configmap midwatch --from-file midwatch.yml
#   kubectl apply --filename deploy/read-only-rbac.yaml --filename deploy/kubernetes.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: midwatch
  namespace: midwatch
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: midwatch}
  template:
    metadata:
      labels: {app.kubernetes.io/name: midwatch}
    spec:
      serviceAccountName: midwatch
      enableServiceLinks: false  # they would be variables named MIDWATCH_…
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: midwatch}
      containers:
        - name: midwatch
          image: midwatch:0.1.0
          args: [serve, --host, 0.0.0.0, --config, /etc/midwatch/midwatch.yml]
          envFrom:
            - secretRef: {name: midwatch}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          # Alerts must still come in, and page, while Slack is down.
          readinessProbe:
            httpGet: {path: "/readyz?exclude=slack", port: http}
            timeoutSeconds: 5
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}  # until the Service has stopped sending here
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/midwatch, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: settings
          configMap: {name: midwatch}
        # Kept cases. For them to outlast a pod, use a volume that all the workers share.
        - name: data
          emptyDir: {}
        - name: scratch
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: midwatch
  namespace: midwatch
spec:
  selector: {app.kubernetes.io/name: midwatch}
  sessionAffinity: ClientIP  # an A2A task is known only to the worker that began it
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: midwatch
  namespace: midwatch
spec:
  minAvailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: midwatch}
