{{/* Why nothing will serve the hub's volume claim. Empty if something will, or if Helm is not asking a cluster. */}}
{{- define "berth.storageWarning" -}}
{{- if and (include "berth.hasVolume" .) (not .Values.persistence.existingClaim) (lookup "v1" "Namespace" "" "kube-system") }}
{{- $wanted := .Values.persistence.storageClass }}
{{- $isServed := dig "spec" "volumeName" "" (lookup "v1" "PersistentVolumeClaim" .Release.Namespace (include "berth.name" .)) }}
{{- range (lookup "storage.k8s.io/v1" "StorageClass" "" "").items }}
{{- $isDefault := eq (dig "annotations" "storageclass.kubernetes.io/is-default-class" "" .metadata) "true" }}
{{- if ternary $isDefault (eq .metadata.name $wanted) (empty $wanted) }}{{ $isServed = true }}{{ end }}
{{- end }}
{{- if not $isServed }}
{{- range (lookup "v1" "PersistentVolume" "" "").items }}
{{- if and (eq (dig "storageClassName" "" .spec) $wanted) (not .spec.claimRef) }}{{ $isServed = true }}{{ end }}
{{- end }}
{{- end }}
{{- if not $isServed -}}
this cluster has no {{ with $wanted }}StorageClass "{{ . }}"{{ else }}default StorageClass{{ end }}.
{{- end }}
{{- end }}
{{- end }}
