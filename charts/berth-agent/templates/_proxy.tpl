{{/* Shared by both charts. */}}
{{- define "berth.proxyEnv" -}}
{{- with .Values.proxy }}
{{- if and .url .secret }}{{ fail "proxy.url and proxy.secret exclude each other" }}{{ end }}
{{- with .url }}
- {name: HTTPS_PROXY, value: {{ quote . }}}
{{- end }}
{{- with .secret }}
- name: HTTPS_PROXY
  valueFrom:
    secretKeyRef: {name: {{ quote . }}, key: url}
{{- end }}
{{- with .noProxy }}
- {name: NO_PROXY, value: {{ join "," . | quote }}}
{{- end }}
{{- end }}
{{- end }}
