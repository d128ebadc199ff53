apiVersion: apps/v1
kind: Deployment
metadata: {{- include "tagwire.metadata" . | nindent 2 }}
spec:
  # A second "serve" on one store is refused, so the old pod ends before the new one starts.
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: {{- include "tagwire.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "tagwire.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        checksum/config: {{ include "tagwire.config" . | sha256sum }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ include "tagwire.name" . }}
      # The Service would otherwise set variables that start with TAGWIRE_.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 90
      securityContext: {{ toJson .Values.podSecurityContext }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: tagwire
          image: "{{ required "Set image.repository to the image that you built from the Dockerfile. See docs/guides/cluster.md." .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve, --host, 0.0.0.0, --port, '8080', --metrics-port, '9090', --state, /var/lib/tagwire/state]
          ports:
            - { name: http, containerPort: 8080 }
            - { name: metrics, containerPort: 9090 }
          {{- range $key := list "env" "envFrom" "resources" }}
          {{- with get $.Values $key }}
          {{ $key }}: {{ toJson . }}
          {{- end }}
          {{- end }}
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 10
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/tagwire, readOnly: true }
            - { name: state, mountPath: /var/lib/tagwire }
            - { name: tmp, mountPath: /tmp }
            {{- range $index, $secret := .Values.secretMounts }}
            - { name: secret-{{ $index }}, mountPath: /var/run/tagwire/{{ $secret }}, readOnly: true }
            {{- end }}
      volumes:
        - name: config
          configMap: { name: {{ include "tagwire.name" . }} }
        - name: state
          persistentVolumeClaim: { claimName: {{ .Values.persistence.existingClaim | default (include "tagwire.name" .) | quote }} }
        - name: tmp
          emptyDir: {}
        {{- range $index, $secret := .Values.secretMounts }}
        - name: secret-{{ $index }}
          secret: { secretName: {{ quote $secret }} }
        {{- end }}
