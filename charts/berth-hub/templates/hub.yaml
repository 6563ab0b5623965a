{{- $name := include "berth.name" . }}
{{- $tlsSecret := include "berth.tlsSecret" . }}
{{- $needsVolume := include "berth.hasVolume" . }}
{{- if and $needsVolume (include "berth.isReplicated" .) }}
{{- fail "replicas above 1 need postgres.secret and home=kubernetes: a volume has one writer" }}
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
    spec:
      {{- include "berth.podSettings" . | nindent 6 }}
      containers:
        - name: hub
          {{- include "berth.containerSettings" . | nindent 10 }}
          command: [berth-hub]
          args:
            {{- include "berth.args" . | nindent 12 }}
            {{- if not (include "berth.isOnKubernetes" .) }}
            - --home=embedded
            - --max-jobs={{ int64 .Values.maxJobs }}
            {{- end }}
            - --data-dir=/var/lib/berth
            - --listen=:8443
            - --advertise={{ .Values.advertise | default (printf "%s.%s.svc:%v" $name .Release.Namespace .Values.service.port) }}
            {{- with .Values.externalURL }}
            - --external-url={{ . }}
            {{- end }}
            - --history-retention={{ .Values.historyRetention }}
            {{- if .Values.historySize }}
            - --history-size={{ .Values.historySize }}
            {{- else if not (or .Values.postgres.secret .Values.persistence.existingClaim) }}
            {{- /* A volume that is a folder of its node shows the size of the node's whole disk. */}}
            - --volume-size={{ .Values.persistence.size }}
            {{- end }}
            - --agent-chart={{ .Values.agentChart }}
            - --agent-image={{ .Values.image.repository }}
            {{- with .Values.image.tag }}
            - --agent-image-tag={{ . }}
            {{- end }}
            {{- if .Values.allowExec }}
            - --allow-exec
            {{- end }}
            {{- with .Values.kubeconfigs.namespace }}
            - --kubeconfig-namespace={{ . }}
            {{- end }}
            {{- with include "berth.signInArgs" . }}
            {{- . | trim | nindent 12 }}
            {{- end }}
            {{- if $tlsSecret }}
            - --tls-dir=/etc/berth/tls
            - --trust-agent-ca=/etc/berth/tls/ca.crt
            {{- end }}
          env:
            {{- include "berth.env" . | nindent 12 }}
            {{- with .Values.postgres.secret }}
            - name: BERTH_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: {{ . }}, key: {{ $.Values.postgres.key | default "uri" }}}
            {{- end }}
            {{- if not (include "berth.isOnKubernetes" .) }}
            # Huge pages, where the node allows them, save a busy hub a tenth of its time.
            - {name: MIMALLOC_LARGE_OS_PAGES, value: "1"}
            {{- end }}
          ports:
            - {name: agents, containerPort: 8443}
            {{- if include "berth.isOnKubernetes" . }}
            - {name: webhook, containerPort: 9443}
            - {name: visibility, containerPort: 8082}
            {{- end }}
            - {name: health, containerPort: 8081}
          volumeMounts:
            - {name: config, mountPath: /etc/berth/config, readOnly: true}
            - {name: data, mountPath: /var/lib/berth}
            {{- include "berth.webhookMount" . | nindent 12 }}
            {{- if .Values.postgres.tlsSecret }}
            - {name: postgres-tls, mountPath: /etc/berth/postgres, readOnly: true}
            {{- end }}
            {{- if $tlsSecret }}
            - {name: tls, mountPath: /etc/berth/tls, readOnly: true}
            {{- end }}
            {{- range $i, $secret := .Values.notificationSecrets }}
            - {name: notification-{{ $i }}, mountPath: /var/lib/berth/secrets/{{ $secret }}, readOnly: true}
            {{- end }}
            {{- if .Values.oidc.clientSecret }}
            - {name: oidc-client, mountPath: /etc/berth/oidc-client, readOnly: true}
            {{- end }}
            {{- if .Values.oidc.caConfigMap }}
            - {name: oidc-ca, mountPath: /etc/berth/oidc-ca, readOnly: true}
            {{- end }}
            {{- with .Values.kubeconfigs.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        {{- with .Values.kubeconfigs.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        - name: config
          configMap:
            name: {{ $name }}
        - name: data
          {{- if $needsVolume }}
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default $name }}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- include "berth.webhookVolume" . | nindent 8 }}
        {{- with .Values.oidc.clientSecret }}
        - {name: oidc-client, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with .Values.oidc.caConfigMap }}
        - {name: oidc-ca, configMap: {name: {{ quote . }}}}
        {{- end }}
        {{- with .Values.postgres.tlsSecret }}
        # libpq refuses a key that everyone can read.
        - {name: postgres-tls, secret: {secretName: {{ . }}, defaultMode: 0640}}
        {{- end }}
        {{- range $i, $secret := .Values.notificationSecrets }}
        - {name: notification-{{ $i }}, secret: {secretName: {{ quote $secret }}, optional: true}}
        {{- end }}
        {{- with $tlsSecret }}
        - name: tls
          secret:
            secretName: {{ . }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "berth.metadata" (dict "root" . "name" $name) | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  # Agents keep their links while the only pod reports a passing trouble, such as a full disk.
  publishNotReadyAddresses: {{ empty (include "berth.canRoll" .) }}
  selector:
    {{- include "berth.selectorLabels" . | nindent 4 }}
  ports:
    - name: agents
      port: {{ .Values.service.port }}
      targetPort: agents
      {{- with .Values.service.nodePort }}
      nodePort: {{ . }}
      {{- end }}
{{- if and $needsVolume (not .Values.persistence.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "berth.metadata" (dict "root" . "name" $name) | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.persistence.size }}
{{- end }}
