{{- $name := include "berth.name" . }}
{{- $tlsSecret := include "berth.tlsSecret" . }}
{{- $tokenSecret := .Values.joinTokenSecret | default (printf "%s-join" $name) }}
{{- if and (or .Values.joinToken .Values.joinTokenSecret $tlsSecret) (not .Values.hub.address) }}
{{- fail "hub.address is needed to join a hub: `berthctl join-token CLUSTER` prints the whole command" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "berth.deploymentMetadata" . | nindent 2 }}
spec:
  {{- include "berth.rollout" . | nindent 2 }}
  selector:
    matchLabels:
      {{- include "berth.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      {{- include "berth.podMetadata" . | nindent 6 }}
        berth.dev/join-token-checksum: {{ .Values.joinToken | sha256sum }}
    spec:
      {{- include "berth.podSettings" . | nindent 6 }}
      containers:
        - name: agent
          {{- include "berth.containerSettings" . | nindent 10 }}
          command: [berth-agent]
          args:
            {{- include "berth.args" . | nindent 12 }}
            {{- with .Values.hub.address }}
            - --hub={{ . }}
            - {{ ternary "--join-token-file=/etc/berth/credentials/token" "--tls-dir=/etc/berth/credentials" (empty $tlsSecret) }}
            {{- end }}
            - --evidence={{ ternary "keep" "none" .Values.keepEvidence }}
            - --references={{ ternary "check" "trust" .Values.checkReferences }}
            {{- if .Values.allowCarry }}
            - --allow-carry
            {{- end }}
            {{- if .Values.allowExec }}
            - --allow-exec
            {{- end }}
            {{- with .Values.teams.clusterQueue }}
            - --team-queue={{ . }}
            {{- if $.Values.teams.followNodes }}
            - --follow-nodes
            {{- range $.Values.teams.nodeLevels }}
            - --node-level={{ . }}
            {{- end }}
            {{- range $.Values.teams.pools }}
            - {{ printf "--pool=%s" (toJson .) | toJson }}
            {{- end }}
            {{- with $.Values.teams.flavorLabel }}
            - --flavor-label={{ . }}
            {{- end }}
            {{- end }}
            {{- end }}
            {{- range .Values.allowedNamespaces }}
            - --allow-namespace={{ . }}
            {{- end }}
            {{- range .Values.allowedKinds }}
            - --allow-kind={{ . }}
            {{- end }}
          env:
            {{- include "berth.env" . | nindent 12 }}
          ports:
            - {name: webhook, containerPort: 9443}
            - {name: visibility, containerPort: 8082}
            - {name: health, containerPort: 8081}
          volumeMounts:
            - {name: config, mountPath: /etc/berth/config, readOnly: true}
            - {name: credentials, mountPath: /etc/berth/credentials, readOnly: true}
            {{- include "berth.webhookMount" . | nindent 12 }}
      volumes:
        {{- include "berth.webhookVolume" . | nindent 8 }}
        - name: config
          configMap:
            name: {{ $name }}
        - name: credentials
          secret:
            secretName: {{ $tlsSecret | default $tokenSecret }}
            # An agent that has joined needs no token.
            optional: {{ empty $tlsSecret }}
{{- if and .Values.joinToken (not .Values.joinTokenSecret) }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "berth.metadata" (dict "root" . "name" $tokenSecret) | nindent 2 }}
data:
  token: {{ .Values.joinToken | b64enc }}
{{- end }}
