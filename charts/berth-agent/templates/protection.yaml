{{- $name := include "berth.name" . }}
{{- $isGke := or (contains "-gke" .Capabilities.KubeVersion.Version) (.Capabilities.APIVersions.Has "networking.gke.io/v1") }}
{{- if and $isGke (hasPrefix "system-" (include "berth.priorityClass" .)) }}
# GKE allows the system's priority classes only in a namespace that has a quota for them.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "berth.metadata" (dict "root" . "name" (printf "%s-critical-pods" $name)) | nindent 2 }}
spec:
  hard: {pods: 1k}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ include "berth.priorityClass" . }}]}
{{- end }}
{{- if and .Values.podDisruptionBudget.enabled (include "berth.isReplicated" .) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "berth.metadata" (dict "root" . "name" $name) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "berth.selectorLabels" . | nindent 6 }}
{{- end }}
{{- if .Values.networkPolicy.enabled }}
{{- $ports := ternary (list "webhook" "visibility") (list) (not (empty (include "berth.isOnKubernetes" .))) }}
{{- $ports = ternary (append $ports "agents") $ports (eq $name "berth-hub") }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "berth.metadata" (dict "root" . "name" $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "berth.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    # A replica that stands by passes connections on to the leader.
    - from:
        - podSelector:
            matchLabels:
              {{- include "berth.selectorLabels" . | nindent 14 }}
    {{- range $port := $ports }}
    - ports: [{port: {{ $port }}, protocol: TCP}]
      {{- with get $.Values.networkPolicy (printf "%sFrom" $port) }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
{{- end }}
