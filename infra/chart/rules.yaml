# The rules of the manifests in infra/rbac, by what they are for.
applications:
  - { apiGroups: [argoproj.io], resources: [applications], verbs: [get, list, patch] }
  - { apiGroups: [argocd-image-updater.argoproj.io], resources: [imageupdaters], verbs: [list] }
  - { apiGroups: [argocd-image-updater.argoproj.io], resources: [imageupdaters/status], verbs: [patch] }
  - { apiGroups: [''], resources: [events], verbs: [create, list] }
argocd:
  - { apiGroups: [argoproj.io], resources: [appprojects], verbs: [list] }
  - { apiGroups: [''], resources: [secrets], verbs: [get, list] }
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [argocd-cm, argocd-cmd-params-cm, argocd-ssh-known-hosts-cm, argocd-tls-certs-cm]
    verbs: [get]
  - { apiGroups: [''], resources: [configmaps], resourceNames: [tagwire-mark], verbs: [get, create, patch] }
application-sets:
  - { apiGroups: [argoproj.io], resources: [applicationsets], verbs: [get, patch] }
discover:
  - { apiGroups: [''], resources: [secrets], verbs: [get, list] }
  - { apiGroups: [cluster.x-k8s.io], resources: [clusters], verbs: [list] }
namespaces:
  - { apiGroups: [''], resources: [namespaces], verbs: [list] }
register:
  - { apiGroups: [''], resources: [secrets], verbs: [create, patch, delete] }
workloads:
  - { apiGroups: [''], resources: [pods], verbs: [list] }
  - { apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [list] }
  - { apiGroups: [batch], resources: [cronjobs, jobs], verbs: [list] }
  - { apiGroups: [argoproj.io], resources: [rollouts], verbs: [list] }
pull-secrets:
  - { apiGroups: [''], resources: [secrets], verbs: [get] }
  - { apiGroups: [''], resources: [serviceaccounts, pods], verbs: [list] }
  - { apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [list] }
  - { apiGroups: [batch], resources: [cronjobs, jobs], verbs: [list] }
# The template puts in the names of the Services that the configuration has.
prometheus:
  - { apiGroups: [''], resources: [services/proxy], resourceNames: ['prometheus:9090'], verbs: [get] }
