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

{{- define "berth.podMetadata" -}}
labels:
  {{- include "berth.labels" . | nindent 2 }}
  {{- with .Values.podLabels }}{{ toYaml . | nindent 2 }}{{ end }}
annotations:
  berth.dev/configuration-checksum: {{ include "berth.configuration" . | sha256sum }}
  {{- with .Values.podAnnotations }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}

{{- define "berth.podSettings" -}}
{{- if include "berth.isOnKubernetes" . -}}
serviceAccountName: {{ include "berth.name" . }}
{{- else -}}
automountServiceAccountToken: false
{{- end }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
{{- include "berth.spreading" . | nindent 0 }}
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- with get $.Values $key }}
{{ $key }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "berth.containerSettings" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
startupProbe:
  httpGet: {path: /healthz, port: health}
  periodSeconds: 2
  failureThreshold: 150
livenessProbe:
  httpGet: {path: /healthz, port: health}
  periodSeconds: 20
  timeoutSeconds: 10
  failureThreshold: 6
# A pod that is not ready gets no admission reviews, and a full disk is no reason to refuse the cluster's jobs.
readinessProbe:
  httpGet: {path: /readyz{{ if include "berth.isOnKubernetes" . }}/webhook{{ end }}, port: health}
  periodSeconds: 5
  timeoutSeconds: 5
resources:
  {{- toYaml .Values.resources | nindent 2 }}
{{- end }}

{{- define "berth.args" -}}
- --config=/etc/berth/config/config.yaml
- --namespace={{ .Release.Namespace }}
- --health-address=:8081
{{- if include "berth.isOnKubernetes" . }}
- --webhook-address=:9443
- --visibility-address=:8082
- --replica-host=$(POD_IP)
{{- end }}
{{- if include "berth.isReplicated" . }}
- --stop-delay=5s
{{- end }}
- --log-level={{ .Values.logLevel }}
{{- with .Values.webhook.url }}
- --webhook-host={{ (urlParse .).hostname }}
{{- end }}
{{- range .Values.extraArgs }}
- {{ . | quote }}
{{- end }}
{{- end }}

{{/* Their names, with spaces between. One that the API server cannot reach would keep namespaces from terminating. */}}
{{- define "berth.apiServices" -}}
{{- if and .Values.visibility.enabled (or .Values.visibility.externalAddress (not .Values.webhook.url)) }}
{{- if dig "featureGates" "VisibilityOnDemand" true (fromYaml (include "berth.configuration" .)) -}}
v1beta1.visibility.kueue.x-k8s.io v1beta2.visibility.kueue.x-k8s.io
{{- end }}
{{- if eq .Chart.Name "berth-hub" }} v1.api.berth.dev{{ end }}
{{- end }}
{{- end }}

{{- define "berth.kinds" -}}
admissionchecks clusterqueues cohorts localqueues multikueueclusters multikueueconfigs provisioningrequestconfigs resourceflavors topologies workloadpriorityclasses workloads
{{- end }}

{{/* What both programs need across the cluster. */}}
{{- define "berth.clusterRules" -}}
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [list, watch]
- apiGroups: [kueue.x-k8s.io]
  resources: [admissionchecks, clusterqueues, cohorts, localqueues, provisioningrequestconfigs, resourceflavors, topologies, workloadpriorityclasses]
  verbs: [get, list, watch]
# To take off the in-use finalizer.
- apiGroups: [kueue.x-k8s.io]
  resources: [admissionchecks, clusterqueues, resourceflavors, topologies]
  verbs: [patch]
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [kueue.x-k8s.io]
  resources: [admissionchecks/status, clusterqueues/status, cohorts/status, localqueues/status, workloads/status]
  verbs: [patch]
{{ include "berth.jobRules" . }}
# To work out what a pod will request.
- apiGroups: [""]
  resources: [limitranges]
  verbs: [list, watch]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [list, watch]
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, resourceclaimtemplates]
  verbs: [list, watch]
# To place pods by topology, to take off their scheduling gates, and to remove those that are stuck on a dead node.
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [""]
  resources: [pods/status]
  verbs: [patch]
# To ask the autoscaler for nodes.
- apiGroups: [""]
  resources: [podtemplates]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [autoscaling.x-k8s.io]
  resources: [provisioningrequests]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [autoscaling.x-k8s.io]
  resources: [provisioningrequests/finalizers]
  verbs: [update]
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads/finalizers]
  verbs: [update]
# To pass logs on, and to keep how pods ended.
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
- apiGroups: [""]
  resources: [events]
  verbs: [list]
# To apply the cluster's RBAC to its own APIs and metrics.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
# To notice a Kueue on the same cluster.
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations]
  verbs: [list, watch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [c1f6bfd2.kueue.x-k8s.io]
  verbs: [list, watch]
# To inject the webhooks' CA bundle.
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  resourceNames: [v1beta1.visibility.kueue.x-k8s.io, v1beta2.visibility.kueue.x-k8s.io, v1.api.berth.dev]
  verbs: [get, list, watch, patch]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [{{ include "berth.name" . }}]
  verbs: [get, list, watch, patch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames:
    {{- range list "clusterqueues" "localqueues" "multikueueclusters" "workloads" }}
    - {{ . }}.kueue.x-k8s.io
    {{- end }}
  verbs: [get, list, watch, patch]
{{- end }}

{{/* For the election. */}}
{{- define "berth.leaseRules" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "berth.name" . }}]
  verbs: [get, list, watch, update]
{{- end }}

{{/* Takes the names of the Secrets that the program makes for itself. RBAC cannot limit a create by name. */}}
{{- define "berth.secretRules" -}}
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: {{ toJson . }}
  verbs: [get, list, watch, update]
{{- end }}
