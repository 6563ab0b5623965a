{{/* Shared by both charts. A cluster has one installation, so names do not depend on the release's. */}}

{{/*
An upgrade with --reuse-values brings the defaults of the older chart, which lack the values added since. Every template
begins with one of the next two, and so with this. `resources` is left out, as null is a usual value for it.
*/}}
{{- define "berth.completeValues" -}}
{{- range $key, $value := omit (fromYaml (.Files.Get "defaults.yaml")) "resources" }}
{{- if not (hasKey $.Values $key) }}{{ $_ := set $.Values $key $value }}{{ end }}
{{- end }}
{{- end }}

{{- define "berth.name" -}}
{{ include "berth.completeValues" . }}{{ .Chart.Name }}
{{- end }}

{{/* Empty for a hub with the embedded home, which has nothing to do with the cluster that it runs in. */}}
{{- define "berth.isOnKubernetes" -}}
{{ include "berth.completeValues" . }}{{ if ne (toString .Values.home) "embedded" }}true{{ end }}
{{- end }}

{{- define "berth.selectorLabels" -}}
app.kubernetes.io/name: {{ include "berth.name" . }}
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "berth.labels" -}}
{{ include "berth.selectorLabels" . }}
app.kubernetes.io/part-of: berth
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes root and name. */}}
{{- define "berth.metadata" -}}
name: {{ .name }}
namespace: {{ .root.Release.Namespace }}
labels:
  {{- include "berth.labels" .root | nindent 2 }}
{{- end }}

{{/* Takes root and path. The program injects the CA bundle when it runs. */}}
{{- define "berth.webhookClientConfig" -}}
{{- if .root.Values.webhook.url -}}
url: {{ printf "%s%s" .root.Values.webhook.url .path | quote }}
{{- else -}}
service:
  namespace: {{ .root.Release.Namespace }}
  name: {{ include "berth.name" .root }}-{{ ternary "webhook" "admission" (eq .path "/convert") }}
  path: {{ .path }}
{{- end }}
{{- end }}

{{- define "berth.configuration" -}}
{{- $given := deepCopy .Values.config }}
{{- $gates := mergeOverwrite (default dict $given.featureGates) .Values.featureGates }}
{{- $fixed := dict "apiVersion" "config.kueue.x-k8s.io/v1beta2" "kind" "Configuration" }}
{{- $all := mergeOverwrite $fixed $given (dict "featureGates" $gates) }}
{{- if include "berth.webhookCertificate" . }}
{{- $_ := set $all "internalCertManagement" (dict "enable" false) }}
{{- $_ := set $all "webhook" (set (default dict $all.webhook) "certDir" "/etc/berth/webhook-tls") }}
{{- end }}
{{- toYaml $all }}
{{- end }}

{{/*
The names of the APIServices, as a JSON list. The program registers them, and not the chart: one that does not answer
keeps every namespace from being deleted, so they must exist only while the program runs.
*/}}
{{- define "berth.apiServices" -}}
{{- $names := list }}
{{- $visibility := .Values.visibility }}
{{- if and (include "berth.isOnKubernetes" .) $visibility.enabled (or $visibility.externalAddress (not .Values.webhook.url)) }}
{{- if dig "featureGates" "VisibilityOnDemand" true (fromYaml (include "berth.configuration" .)) }}
{{- $names = list "v1beta1.visibility.kueue.x-k8s.io" "v1beta2.visibility.kueue.x-k8s.io" }}
{{- end }}
{{- if eq .Chart.Name "berth-hub" }}{{ $names = append $names "v1.api.berth.dev" }}{{ end }}
{{- end }}
{{- toJson $names }}
{{- end }}

{{/* Not empty for a hub that keeps files on a volume. An embedded one has its CA and its token there, wherever the database is. */}}
{{- define "berth.hasVolume" -}}
{{- $isOnKubernetes := include "berth.isOnKubernetes" . }}
{{- if and (eq .Chart.Name "berth-hub") (not (and $isOnKubernetes .Values.postgres.secret)) }}true{{ end }}
{{- end }}
