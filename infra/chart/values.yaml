image:
  # Build the image from the Dockerfile, push it to your registry, and name it here.
  repository: ''
  # Default: the chart's appVersion.
  tag: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

# tagwire.yaml, as a mapping or as text: --set-file config=tagwire.yaml
config:

# Secrets stay in Kubernetes. The configuration names a key of these as env:KEY,
envFrom: []
#  - secretRef: {name: tagwire}
env: []
# or a key of these as file:/var/run/tagwire/NAME/KEY, which takes a new value without a restart.
secretMounts: []

serviceAccount:
  # For a cloud identity, such as eks.amazonaws.com/role-arn.
  annotations: {}

# The rules that the configuration shows a need for are made anyway. These three it cannot show.
rbac:
  create: true
  # Applications in every namespace that Argo CD serves.
  anyNamespace: false
  # Listing workloads and pods in this cluster, to judge a version by them.
  workloads: true
  # Asking each Prometheus that a verification names as a `service`. Its namespace must exist in this cluster.
  prometheus: true
  # Pull secrets of the workloads in this cluster. This lets tagwire get any Secret by its name.
  pullSecrets: false
  # Reading and refreshing ApplicationSets.
  applicationSets: false

# The volume holds the history, holds and pins, so it is kept when the chart is removed. It must not be NFS.
persistence:
  size: 2Gi
  storageClass: ''
  existingClaim: ''

service:
  type: ClusterIP
  port: 8080

ingress:
  enabled: false
  className: ''
  host: ''
  # Add "/" for the console.
  paths: [/webhook]
  annotations: {}
  tlsSecretName: ''

serviceMonitor:
  enabled: false
  labels: {}

resources:
  requests: { cpu: 100m, memory: 256Mi }
  limits: { memory: 1Gi }

podAnnotations: {}
podLabels: {}
# On OpenShift, set the three ids to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: { type: RuntimeDefault }
nodeSelector: {}
tolerations: []
affinity: {}
