apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "berth.metadata" (dict "root" . "name" (include "berth.name" .)) | nindent 2 }}
data:
  config.yaml: |
    {{- include "berth.configuration" . | nindent 4 }}
