{{- if .Values.rbac.create }}
{{- $config := include "tagwire.config" . | fromYaml }}
{{- with $config.Error }}{{ fail (printf "The value config is not YAML: %s" .) }}{{ end }}
{{- $clusters := $config.clusters | default dict }}
{{- $isName := "^[a-z0-9-]+$" }}

{{- /* Each grant is "RULES NAMESPACE", where the namespace * stands for the whole cluster. */}}
{{- $grants := list }}
{{- /* By namespace: the Services that verifications ask. */}}
{{- $services := dict }}
{{- range include "tagwire.list" ($config.argocd | default (list dict)) | fromJsonArray }}
  {{- if not (or .kubeconfig .eks .api .directory) }}
    {{- $home := .namespace | default "argocd" }}
    {{- $grants = concat $grants (list (print "argocd " $home) (print "applications " $home)) }}
    {{- range include "tagwire.list" .applicationNamespaces | fromJsonArray }}
      {{- $grants = append $grants (print "applications " (ternary . "*" (regexMatch $isName .))) }}
    {{- end }}
    {{- range include "tagwire.list" $clusters.discover | fromJsonArray }}
      {{- range include "tagwire.list" .namespaces | fromJsonArray }}
        {{- /* A pattern would need every Secret of the cluster, so those namespaces get their rules by hand. */}}
        {{- $grants = append $grants (ternary (print "discover " .) "namespaces *" (regexMatch $isName .)) }}
      {{- end }}
    {{- end }}
    {{- range $config.verifications }}
      {{- with dig "prometheus" "service" "" . }}
        {{- $parts := splitList "/" . }}
        {{- $_ := set $services (first $parts) (append (get $services (first $parts) | default list) (index $parts 1) | uniq) }}
        {{- if $.Values.rbac.prometheus }}{{ $grants = append $grants (print "prometheus " (first $parts)) }}{{ end }}
      {{- end }}
    {{- end }}
    {{- if $clusters.register }}{{ $grants = append $grants (print "register " $home) }}{{ end }}
    {{- if $.Values.rbac.workloads }}{{ $grants = append $grants "workloads *" }}{{ end }}
    {{- if $.Values.rbac.applicationSets }}{{ $grants = append $grants (print "application-sets " $home) }}{{ end }}
  {{- end }}
{{- end }}
{{- if .Values.rbac.anyNamespace }}{{ $grants = append $grants "applications *" }}{{ end }}
{{- if .Values.rbac.pullSecrets }}{{ $grants = append $grants "pull-secrets *" }}{{ end }}

{{- $rules := .Files.Get "rules.yaml" | fromYaml }}
{{- range uniq $grants }}
{{- $purpose := splitList " " . | first }}
{{- $namespace := splitList " " . | last }}
{{- $kind := ternary "ClusterRole" "Role" (eq $namespace "*") }}
{{- $name := printf "%s:%s:%s" (include "tagwire.name" $) $.Release.Namespace $purpose }}
{{- $metadata := dict "name" $name "labels" (include "tagwire.labels" $ | fromYaml) }}
{{- if eq $purpose "prometheus" }}{{ $_ := set (first $rules.prometheus) "resourceNames" (get $services $namespace) }}{{ end }}
{{- if eq $kind "Role" }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{ toJson $metadata }}
rules: {{ get $rules $purpose | toJson }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{ toJson $metadata }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }} }
subjects:
  - { kind: ServiceAccount, name: {{ include "tagwire.name" $ }}, namespace: {{ $.Release.Namespace }} }
{{- end }}
{{- end }}
