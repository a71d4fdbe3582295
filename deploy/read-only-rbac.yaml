# All that the kubernetes and argocd sources need. It grants no Secrets and no writes.
#
#   kubectl create namespace midwatch
#   kubectl apply -f deploy/read-only-rbac.yaml
#
# To limit Midwatch to some namespaces, see docs/sources/kubernetes.md.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: midwatch
  namespace: midwatch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: midwatch-read
rules:
  - apiGroups: [""]
    resources: [pods, events, nodes, services, serviceaccounts, resourcequotas]
    verbs: [list]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [list]
  # For the addresses in them, and the times of their edits. If yours hold secrets, delete this rule.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods, pods/log]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets, replicasets, controllerrevisions]
    verbs: [list]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, networkpolicies]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list]
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [list, watch]
  # In a large cluster, so that each investigation need not list them all again.
  - apiGroups: [""]
    resources: [nodes, services]
    verbs: [watch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: midwatch-read
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: midwatch-read
subjects:
  - kind: ServiceAccount
    name: midwatch
    namespace: midwatch
