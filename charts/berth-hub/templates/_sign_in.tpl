{{- define "berth.signInArgs" -}}
{{- with .Values.oidc }}
{{- if .issuer }}
{{- if not (and $.Values.externalURL .clientID) }}{{ fail "oidc.issuer needs externalURL and oidc.clientID" }}{{ end }}
{{- $flags := dict
  "oidc-issuer" .issuer
  "oidc-client-id" .clientID
  "oidc-client-secret-file" (and .clientSecret "/etc/berth/oidc-client/secret")
  "oidc-ca-file" (and .caConfigMap "/etc/berth/oidc-ca/ca.crt")
  "oidc-scopes" (join "," .scopes)
  "oidc-username-claim" .usernameClaim
  "oidc-username-prefix" .usernamePrefix
  "oidc-groups-claim" .groupsClaim
  "oidc-groups-prefix" .groupsPrefix
  "session-lifetime" .sessionLifetime
  "terminal-session-lifetime" .terminalSessionLifetime }}
{{- range $flag, $value := $flags }}
{{- with $value }}
- {{ printf "--%s=%s" $flag . | quote }}
{{- end }}
{{- end }}
{{- if .impersonate }}
- --oidc-impersonate
{{- end }}
{{- end }}
{{- end }}
{{- end }}
