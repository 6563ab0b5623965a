{{- $name := include "berth.name" . }}
{{- $namespace := .Release.Namespace }}
{{- $manager := .Values.certManager }}
{{- if include "berth.webhookCertificate" . }}
{{- if not $manager.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "berth.metadata" (dict "root" . "name" (printf "%s-webhook" $name)) | nindent 2 }}
spec:
  selfSigned: {}
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "berth.metadata" (dict "root" . "name" (printf "%s-webhook" $name)) | nindent 2 }}
spec:
  secretName: {{ include "berth.webhookCertificate" . }}
  issuerRef: {{ toJson ($manager.issuerRef | default (dict "kind" "Issuer" "name" (printf "%s-webhook" $name))) }}
  {{- $hosts := list }}
  {{- range list "webhook" "admission" "visibility" }}
  {{- $hosts = append $hosts (printf "%s-%s.%s.svc" $name . $namespace) }}
  {{- end }}
  {{- with .Values.webhook.url }}
  {{- $hosts = append $hosts (urlParse .).hostname }}
  {{- end }}
  {{- include "berth.certificateNames" $hosts | nindent 2 }}
{{- end }}
{{- if $manager.link }}
{{- if or (not $manager.issuerRef) .Values.tlsSecret }}
{{- fail "certManager.link needs certManager.issuerRef, with one CA for the hub and all agents, and takes the place of tlsSecret" }}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "berth.metadata" (dict "root" . "name" (printf "%s-link" $name)) | nindent 2 }}
spec:
  secretName: {{ include "berth.tlsSecret" . }}
  issuerRef: {{ toJson $manager.issuerRef }}
  {{- if eq $name "berth-hub" }}
  usages: [digital signature, key encipherment, server auth]
  {{- $advertised := .Values.advertise | default "localhost:0" }}
  {{- $host := regexReplaceAll ":[0-9]+$" $advertised "" | trimAll "[]" }}
  {{- include "berth.certificateNames" (list (printf "%s.%s.svc" $name $namespace) $host) | nindent 2 }}
  {{- else }}
  usages: [digital signature, key encipherment, client auth]
  commonName: {{ required "certManager.link needs certManager.clusterName, the name of this worker's MultiKueueCluster" $manager.clusterName | quote }}
  {{- end }}
{{- end }}
