{{/* What the pods of both charts have in common. */}}

{{- define "berth.podMetadata" -}}
labels:
  {{- include "berth.labels" . | nindent 2 }}
  {{- with .Values.podLabels }}{{ toYaml . | nindent 2 }}{{ end }}
annotations:
  berth.dev/configuration-checksum: {{ include "berth.configuration" . | sha256sum }}
  {{- with .Values.podAnnotations }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}

{{/* Kubernetes evicts no pod of this class, and the scheduler displaces none for a class that a user can make. */}}
{{- define "berth.priorityClass" -}}
{{ .Values.priorityClassName | default "system-cluster-critical" }}
{{- end }}

{{/* Takes root and isTied, which says that the pod has a volume, and so gains nothing by leaving a silent node early. */}}
{{- define "berth.podPlacement" -}}
{{- $values := .root.Values }}
{{- $security := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
{{- /* OpenShift assigns the IDs, and refuses others. */}}
{{- if not (.root.Capabilities.APIVersions.Has "security.openshift.io/v1") }}
{{- range list "runAsUser" "runAsGroup" "fsGroup" }}{{ $_ := set $security . 65532 }}{{ end }}
{{- end }}
{{- range $key, $value := $values.podSecurityContext }}
{{- $_ := set $security $key $value }}
{{- if kindIs "invalid" $value }}{{ $_ := unset $security $key }}{{ end }}
{{- end -}}
securityContext: {{ toJson $security }}
priorityClassName: {{ include "berth.priorityClass" .root }}
{{- /* Left to itself, Kubernetes waits five minutes before it replaces the pods of a dead node. */}}
{{- $tolerations := default list $values.tolerations }}
{{- range $taint := ternary list (list "node.kubernetes.io/not-ready" "node.kubernetes.io/unreachable") .isTied }}
{{- if not (contains (quote $taint) (toJson $values.tolerations)) }}
{{- $tolerations = append $tolerations (dict "key" $taint "operator" "Exists" "effect" "NoExecute" "tolerationSeconds" 0) }}
{{- end }}
{{- end }}
{{- with $tolerations }}
tolerations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- range $key := list "imagePullSecrets" "nodeSelector" "affinity" }}
{{- with get $values $key }}
{{ $key }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "berth.podSettings" -}}
{{- if include "berth.isOnKubernetes" . -}}
serviceAccountName: {{ include "berth.name" . }}
{{- else -}}
automountServiceAccountToken: false
{{- end }}
{{ include "berth.podPlacement" (dict "root" . "isTied" (not (empty (include "berth.hasVolume" .)))) }}
{{ include "berth.spreading" . }}
{{- end }}

{{- define "berth.imageSettings" -}}
{{- $missing := "image.repository is required: build the image from the Dockerfile, push it, and add --set image.repository=REGISTRY/berth" -}}
image: "{{ required $missing .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{/* The memory of an embedded hub follows from maxJobs, by the figures under "Sizing" in docs/performance.md. */}}
{{- define "berth.resources" -}}
{{- $resources := deepCopy (default dict .Values.resources) }}
{{- if and $resources.requests (not (or $resources.requests.memory (default dict $resources.limits).memory)) }}
{{- $mebibytes := ternary 256 (add 400 (div (int64 .Values.maxJobs) 512)) (not (empty (include "berth.isOnKubernetes" .))) }}
{{- $_ := set $resources.requests "memory" (printf "%dMi" $mebibytes) }}
{{- end }}
{{- toYaml $resources }}
{{- end }}

{{- define "berth.containerSettings" -}}
{{ include "berth.imageSettings" . }}
startupProbe:
  httpGet: {path: /healthz, port: health}
  periodSeconds: 1
  failureThreshold: 300
livenessProbe:
  httpGet: {path: /healthz, port: health}
  periodSeconds: 20
  timeoutSeconds: 10
  failureThreshold: 6
# A pod that is not ready gets no admission reviews, and a full disk is no reason to refuse the cluster's jobs.
readinessProbe:
  httpGet: {path: /readyz{{ if include "berth.isOnKubernetes" . }}/webhook{{ end }}, port: health}
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 5
resources:
  {{- include "berth.resources" . | nindent 2 }}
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
{{- range fromJsonArray (include "berth.apiServices" .) }}
- --api-service={{ . }}
{{- end }}
{{- with regexFind "[0-9]+$" .Values.visibility.externalAddress }}
- --api-service-port={{ . }}
{{- end }}
{{- if include "berth.canRoll" . }}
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
