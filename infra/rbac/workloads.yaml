# For judging a version by its workloads and their pods. Apply it in Argo CD's own cluster if Applications deploy there,
# and in each other cluster that tagwire reaches with its own identity.
# To keep tagwire to some namespaces, bind the role with a RoleBinding in each of them instead.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tagwire-workloads
rules:
  - apiGroups: ['']
    resources: [pods]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [list]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tagwire-workloads
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: tagwire-workloads
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: tagwire }
  - { kind: ServiceAccount, name: tagwire, namespace: argocd }
