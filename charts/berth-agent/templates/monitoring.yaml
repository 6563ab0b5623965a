{{- $name := include "berth.name" . }}
{{- $monitoring := .Values.monitoring }}
{{- if include "berth.isOnKubernetes" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-metrics-reader
  labels:
    {{- include "berth.labels" . | nindent 4 }}
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
{{- else if $monitoring.serviceMonitor }}
{{- fail "monitoring.serviceMonitor needs home=kubernetes: an embedded hub serves /metrics on its own port, to its admin token" }}
{{- end }}
{{- if $monitoring.serviceMonitor }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "berth.metadata" (dict "root" . "name" (printf "%s-scraper" $name)) | nindent 2 }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  {{- include "berth.metadata" (dict "root" . "name" (printf "%s-scraper" $name)) | nindent 2 }}
  annotations:
    kubernetes.io/service-account.name: {{ $name }}-scraper
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-scraper
  labels:
    {{- include "berth.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: berth-metrics-reader
subjects:
  - kind: ServiceAccount
    name: {{ $name }}-scraper
    namespace: {{ .Release.Namespace }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "berth.metadata" (dict "root" . "name" $name) | nindent 2 }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "berth.selectorLabels" . | nindent 6 }}
  endpoints:
    - port: visibility
      scheme: https
      # The series about LocalQueues have a namespace of their own.
      honorLabels: true
      authorization:
        credentials: {name: {{ $name }}-scraper, key: token}
      tlsConfig:
        serverName: {{ $name }}-visibility.{{ .Release.Namespace }}.svc
        ca:
          secret: {name: {{ include "berth.webhookCertificate" . | default (printf "%s-webhook" $name) }}, key: ca.crt}
      {{- if include "berth.isReplicated" . }}
      # Every replica answers with the leader's figures, so they are made one target.
      relabelings:
        - {targetLabel: __address__, replacement: "{{ $name }}-visibility.{{ .Release.Namespace }}.svc:8082"}
        - {action: labeldrop, regex: pod}
      {{- end }}
{{- end }}
{{- if $monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "berth.metadata" (dict "root" . "name" $name) | nindent 2 }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml" | replace `job=~"berth-hub|berth-agent"` (printf "job=%q" $name) | nindent 2 }}
{{- end }}
{{- if $monitoring.grafanaDashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "berth.metadata" (dict "root" . "name" (printf "%s-grafana" $name)) | nindent 2 }}
    grafana_dashboard: "1"
data:
  berth.json: {{ .Files.Get "monitoring/grafana.yaml" | fromYaml | toJson | quote }}
{{- end }}
