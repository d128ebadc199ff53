# What tagwire needs in Argo CD's own cluster. If Argo CD's namespace is not "argocd", change it throughout.
# Every file here binds the group "tagwire" (for an EKS access entry or a client certificate) and this
# ServiceAccount (for a kubeconfig with a token, or for "tagwire serve" in a pod).
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tagwire
  namespace: argocd
---
# Bound in Argo CD's namespace below, and elsewhere by any-namespace.yaml or one-namespace.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tagwire-applications
rules:
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get, list, patch]
  - apiGroups: [argocd-image-updater.argoproj.io]
    resources: [imageupdaters]
    verbs: [list]
  - apiGroups: [argocd-image-updater.argoproj.io]
    resources: [imageupdaters/status]
    verbs: [patch]
  - apiGroups: ['']
    resources: [events]
    verbs: [create, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tagwire
  namespace: argocd
rules:
  - apiGroups: [argoproj.io]
    resources: [appprojects]
    verbs: [list]
  # Cluster secrets, repository secrets and pull secrets.
  - apiGroups: ['']
    resources: [secrets]
    verbs: [get, list]
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames:
      - argocd-cm
      - argocd-cmd-params-cm
      - argocd-ssh-known-hosts-cm
      - argocd-tls-certs-cm
    verbs: [get]
  # The mark by which tagwire notices a lost store.
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [tagwire-mark]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tagwire
  namespace: argocd
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: tagwire
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: tagwire }
  - { kind: ServiceAccount, name: tagwire, namespace: argocd }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tagwire-applications
  namespace: argocd
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: tagwire-applications
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: tagwire }
  - { kind: ServiceAccount, name: tagwire, namespace: argocd }
