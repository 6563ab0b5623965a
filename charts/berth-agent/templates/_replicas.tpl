{{/* Shared by both charts: several replicas, and certificates from cert-manager. */}}

{{- define "berth.isReplicated" -}}
{{ if gt (int .Values.replicas) 1 }}true{{ end }}
{{- end }}

{{- define "berth.deploymentMetadata" -}}
{{ include "berth.metadata" (dict "root" . "name" (include "berth.name" .)) }}
annotations:
  berth.dev/elects: {{ dig "leaderElection" "leaderElect" true .Values.config | quote }}
{{- end }}

{{/* Not empty if a new pod can start before the old one stops: they need an election, and a volume has one writer. */}}
{{- define "berth.canRoll" -}}
{{ if and (not (include "berth.hasVolume" .)) (dig "leaderElection" "leaderElect" true .Values.config) }}true{{ end }}
{{- end }}

{{/* The pods that run now must hold elections too. */}}
{{- define "berth.rollout" -}}
{{- $live := lookup "apps/v1" "Deployment" .Release.Namespace (include "berth.name" .) }}
{{- $overlaps := or (not $live) (eq (dig "metadata" "annotations" "berth.dev/elects" "" $live) "true") }}
{{- if and (include "berth.isReplicated" .) (not (dig "leaderElection" "leaderElect" true .Values.config)) }}
{{- fail "replicas above 1 need config.leaderElection.leaderElect: without it, each would hand out the same quota" }}
{{- end -}}
replicas: {{ .Values.replicas }}
strategy:
  {{- if and (include "berth.canRoll" .) $overlaps }}
  type: RollingUpdate
  rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  {{- else }}
  type: Recreate
  {{- end }}
{{- end }}

{{- define "berth.spreading" -}}
{{- if include "berth.isReplicated" . -}}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- include "berth.selectorLabels" . | nindent 8 }}
{{- end }}
{{- end }}

{{- define "berth.env" -}}
- name: POD_IP
  valueFrom:
    fieldRef: {fieldPath: status.podIP}
{{- include "berth.proxyEnv" . }}
{{- end }}

{{/* The Secret with the certificate for the link between hub and agents; empty if Berth makes its own. */}}
{{- define "berth.tlsSecret" -}}
{{ if .Values.certManager.link }}{{ include "berth.name" . }}-link-tls{{ else }}{{ .Values.tlsSecret }}{{ end }}
{{- end }}

{{/* Likewise for the webhooks and the aggregated APIs. */}}
{{- define "berth.webhookCertificate" -}}
{{ if and (include "berth.isOnKubernetes" .) .Values.certManager.webhooks }}{{ include "berth.name" . }}-webhook-tls{{ end }}
{{- end }}

{{/* An annotation for what has a CA bundle, if it is cert-manager that injects those. */}}
{{- define "berth.injection" -}}
{{- if include "berth.webhookCertificate" . -}}
cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "berth.name" . }}-webhook
{{- end }}
{{- end }}

{{- define "berth.webhookVolume" -}}
{{- with include "berth.webhookCertificate" . -}}
- {name: webhook-tls, secret: {secretName: {{ . }}}}
{{- end }}
{{- end }}

{{- define "berth.webhookMount" -}}
{{- if include "berth.webhookCertificate" . -}}
- {name: webhook-tls, mountPath: /etc/berth/webhook-tls, readOnly: true}
{{- end }}
{{- end }}

{{/* Takes a list of DNS names and IP addresses. */}}
{{- define "berth.certificateNames" -}}
{{- $addresses := list }}
{{- $names := list }}
{{- range uniq . }}
{{- if regexMatch "^[0-9.]+$|:" . }}{{ $addresses = append $addresses . }}{{ else }}{{ $names = append $names . }}{{ end }}
{{- end -}}
dnsNames: {{ toJson $names }}
{{- with $addresses }}
ipAddresses: {{ toJson . }}
{{- end }}
{{- end }}
