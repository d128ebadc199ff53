# For a verification that reaches Prometheus as a `service`. Apply it in each destination cluster that tagwire
# reaches with its own identity, after you have put in the namespace, the name and the port of your Service.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tagwire-prometheus
  namespace: monitoring
rules:
  - apiGroups: ['']
    resources: [services/proxy]
    resourceNames: ['prometheus:9090']
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tagwire-prometheus
  namespace: monitoring
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: tagwire-prometheus
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: tagwire }
  - { kind: ServiceAccount, name: tagwire, namespace: argocd }
