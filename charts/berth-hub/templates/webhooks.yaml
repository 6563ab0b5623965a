{{- if include "berth.isOnKubernetes" . }}
{{- $name := include "berth.name" . }}
{{- range list "webhook" "admission" }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "berth.metadata" (dict "root" $ "name" (printf "%s-%s" $name .)) | nindent 2 }}
spec:
  {{- if eq . "webhook" }}
  # For conversion. Listing its own objects may need that, and the pod is not ready until it has listed them.
  publishNotReadyAddresses: true
  {{- end }}
  selector:
    {{- include "berth.selectorLabels" $ | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
{{- end }}
{{- range $verb, $kind := dict "mutate" "Mutating" "validate" "Validating" }}
{{- $operations := ternary "[CREATE]" "[CREATE, UPDATE]" (eq $verb "mutate") }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  name: {{ $name }}
  labels:
    {{- include "berth.labels" $ | nindent 4 }}
  {{- with include "berth.injection" $ }}
  annotations:
    {{ . }}
  {{- end }}
webhooks:
  {{- range $target := ternary (list "jobs" "pods") (list "jobs") (not (empty (include "berth.gatesPods" $))) }}
  - name: {{ $verb }}{{ if eq $target "pods" }}-pods{{ end }}.berth.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    matchPolicy: Equivalent
    timeoutSeconds: {{ $.Values.webhook.timeoutSeconds }}
    clientConfig:
      {{- include "berth.webhookClientConfig" (dict "root" $ "path" (printf "/%s" $verb)) | nindent 6 }}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ concat (list "kube-system" $.Release.Namespace) $.Values.webhook.excludedNamespaces | uniq | toJson }}
    matchConditions:
      - name: not-berth-itself
        expression: request.userInfo.username != "system:serviceaccount:{{ $.Release.Namespace }}:{{ $name }}"
      # An outage of Berth must not keep finalizers on, and so namespaces from terminating.
      - name: not-being-deleted
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    {{- if and (eq $target "pods") (eq $verb "mutate") }}
      - name: could-be-queued
        expression: >-
          {{- include "berth.podCondition" $ | nindent 10 }}
    {{- else if eq $target "pods" }}
    objectSelector:
      matchExpressions:
        - {key: kueue.x-k8s.io/managed, operator: Exists}
    {{- end }}
    rules:
      {{- if eq $target "pods" }}
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: {{ $operations }}
      {{- else }}
      {{- range fromJsonArray (include "berth.jobKinds" $) }}
      {{- if and .enabled (not .external) }}
      - apiGroups: [{{ .group }}]
        apiVersions: [{{ .version }}]
        resources: [{{ .plural }}]
        operations: {{ if .server }}[CREATE, UPDATE]{{ else }}{{ $operations }}{{ end }}
      {{- end }}
      {{- end }}
      - apiGroups: [kueue.x-k8s.io]
        apiVersions: [v1beta2]
        resources: [clusterqueues, cohorts, resourceflavors, workloads{{ if eq $verb "validate" }}, workloads/status{{ end }}]
        operations: {{ $operations }}
      {{- end }}
  {{- end }}
{{- end }}
{{- end }}
