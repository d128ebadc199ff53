# Apart from the other Service, which may be a load balancer: the metrics need no login.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "tagwire.name" . | trunc 55 | trimSuffix "-" }}-metrics
  namespace: {{ .Release.Namespace }}
  labels: {{- include "tagwire.labels" . | nindent 4 }}
spec:
  type: ClusterIP
  selector: {{- include "tagwire.selector" . | nindent 4 }}
  ports:
    - { name: metrics, port: 9090, targetPort: metrics }
