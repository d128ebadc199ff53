{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "tagwire.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- merge (include "tagwire.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "tagwire.selector" . | nindent 6 }}
  endpoints:
    - { port: metrics, path: /metrics }
{{- end }}
