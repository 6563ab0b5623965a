{{- $name := include "berth.name" . }}
{{- if .Values.ingress.enabled }}
{{- if not (hasPrefix "https://" .Values.externalURL) }}{{ fail "ingress.enabled needs an externalURL that begins with https://" }}{{ end }}
{{- $host := (urlParse .Values.externalURL).hostname }}
# The port's name and protocol tell controllers to speak TLS to the hub. The agents' Service must not say so, as a load
# balancer might then end their TLS.
apiVersion: v1
kind: Service
metadata:
  {{- include "berth.metadata" (dict "root" . "name" (printf "%s-web" $name)) | nindent 2 }}
spec:
  publishNotReadyAddresses: {{ empty (include "berth.canRoll" .) }}
  selector:
    {{- include "berth.selectorLabels" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: agents, appProtocol: https}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "berth.metadata" (dict "root" . "name" $name) | nindent 2 }}
  annotations:
    {{- $own := dict }}
    {{- range $key, $value := dict "backend-protocol" "HTTPS" "proxy-buffering" "off" "proxy-read-timeout" "3600" "proxy-body-size" "8m" }}
    {{- $_ := set $own (print "nginx.ingress.kubernetes.io/" $key) $value }}
    {{- end }}
    {{- toYaml (mergeOverwrite $own (.Values.ingress.annotations | default dict)) | nindent 4 }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $host }}]
      {{- with .Values.ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ $name }}-web, port: {name: https}}
{{- end }}
