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
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  name: {{ $name }}
  labels:
    {{- include "berth.labels" $ | nindent 4 }}
  annotations:
    # AKS would otherwise rewrite the selectors, and Helm 4 then refuses to upgrade them.
    admissions.enforcer/disabled: "true"
    {{- include "berth.injection" $ | nindent 4 }}
webhooks:
  {{- range fromJsonArray (include "berth.webhooks" (dict "root" $ "verb" $verb)) }}
  - name: {{ .name }}.berth.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    matchPolicy: Equivalent
    {{- if .failsOpen }}
    # The policy in default-queue.yaml refuses what this webhook should have labelled.
    failurePolicy: Ignore
    timeoutSeconds: {{ min 2 $.Values.webhook.timeoutSeconds }}
    {{- else }}
    failurePolicy: Fail
    timeoutSeconds: {{ $.Values.webhook.timeoutSeconds }}
    {{- end }}
    clientConfig:
      {{- include "berth.webhookClientConfig" (dict "root" $ "path" (printf "/%s" $verb)) | nindent 6 }}
    namespaceSelector: {{ include "berth.namespaceSelector" (dict "root" $ "isNarrowed" (not (empty .isNarrowed))) }}
    {{- with .label }}
    objectSelector:
      matchExpressions:
        - {key: {{ . }}, operator: Exists}
    {{- end }}
    matchConditions:
      - name: not-berth-itself
        expression: {{ include "berth.isAnothersRequest" $ }}
      # An outage of Berth must not keep finalizers on, and so namespaces from terminating.
      - name: not-being-deleted
        expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      {{- if ne .condition "true" }}
      - name: concerns-berth
        expression: {{ quote .condition }}
      {{- end }}
    rules:
      {{- toYaml .rules | nindent 6 }}
  {{- end }}
{{- end }}
{{- end }}
