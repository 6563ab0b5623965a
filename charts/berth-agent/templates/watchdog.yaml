{{- /* Withdraws the APIServices of a program that has died, so that namespaces can be deleted meanwhile. */}}
{{- $program := include "berth.name" . }}
{{- $name := printf "%s-watchdog" $program }}
{{- $selector := dict "app.kubernetes.io/name" $name "app.kubernetes.io/instance" .Release.Name }}
{{- with $apiServices := fromJsonArray (include "berth.apiServices" .) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "berth.metadata" (dict "root" $ "name" $name) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "berth.labels" $ | nindent 4 }}
rules:
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: {{ toJson $apiServices }}
    verbs: [list, watch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "berth.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "berth.metadata" (dict "root" $ "name" $name) | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels: {{ toJson (merge (deepCopy $selector) (fromYaml (include "berth.labels" $)) (default dict $.Values.podLabels)) }}
      {{- with $.Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "berth.podPlacement" (dict "root" $ "isTied" false) | nindent 6 }}
      containers:
        - name: watchdog
          {{- include "berth.imageSettings" $ | nindent 10 }}
          command: [berthctl, watchdog]
          args:
            - --namespace={{ $.Release.Namespace }}
            - --service={{ $program }}-visibility
            {{- range $apiServices }}
            - --api-service={{ . }}
            {{- end }}
          # It asks for no CPU, which it hardly uses, so that a job can still have all of its node's.
          resources:
            requests: {memory: 16Mi}
{{- end }}
