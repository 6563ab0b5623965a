{{- if include "berth.isOnKubernetes" . }}
{{- $name := include "berth.name" . }}
{{- $external := .Values.visibility.externalAddress }}
{{- $port := 8082 }}
apiVersion: v1
kind: Service
metadata:
  {{- include "berth.metadata" (dict "root" . "name" (printf "%s-visibility" $name)) | nindent 2 }}
spec:
  {{- if $external }}
  {{- $port = regexFind "[0-9]+$" $external }}
  type: ExternalName
  externalName: {{ regexReplaceAll ":[0-9]+$" $external "" }}
  {{- else }}
  # Metrics matter most while the only pod is not ready. Where pods roll, calls must go to those that are.
  publishNotReadyAddresses: {{ empty (include "berth.canRoll" .) }}
  selector:
    {{- include "berth.selectorLabels" . | nindent 4 }}
  {{- end }}
  ports:
    - {name: visibility, port: {{ $port }}, targetPort: visibility}
---
# To learn how the API server proves itself when it passes a call on.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-authentication-reader
  namespace: kube-system
  labels:
    {{- include "berth.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: extension-apiserver-authentication-reader
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace }}
{{- end }}
