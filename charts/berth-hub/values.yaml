# HOST:PORT at which workers reach the Service below. It goes into the hub's certificate and into join commands.
advertise: ""
# Where users' browsers reach the dashboard, such as https://berth.example.com.
externalURL: ""

# Where jobs and queues are kept: kubernetes, or embedded for backlogs that etcd cannot hold. An embedded hub has them
# in its database and serves them itself, so it gets no CRDs, webhooks or roles. Nothing is carried from one to the other.
home: kubernetes
# An embedded hub turns further Jobs away with 429 while it holds this many, finished ones too. Each takes about 2 KiB
# of memory, which the pod's request follows, and 9 KiB of the volume, so raise persistence.size along with it.
maxJobs: 250000
# The Secrets that an embedded hub's NotificationDestinations name. They are mounted, as it has no right to read any.
notificationSecrets: []

# For agents and the REST API. A proxy in front of it must pass TLS through, as agents present certificates.
service:
  type: LoadBalancer
  port: 8443
  # With type NodePort; 0 lets Kubernetes choose.
  nodePort: 0
  annotations: {}

# Signing in with the company's account; docs/sign-in.md has the steps. It needs externalURL.
oidc:
  # Such as https://login.example.com. Empty for tokens only.
  issuer: ""
  clientID: ""
  # A Secret with the client's secret under the key `secret`. Without one, the hub is a public client.
  clientSecret: ""
  # A ConfigMap with `ca.crt`, if the provider's certificate is not from a public CA.
  caConfigMap: ""
  # Beside openid. Empty for those of email, profile, groups and offline_access that the provider has.
  scopes: []
  usernameClaim: email
  groupsClaim: groups
  # These go before the provider's names. "-" for none.
  usernamePrefix: "oidc:"
  groupsPrefix: "oidc:"
  # Lets signed-in users submit, get and delete objects through a hub on Kubernetes. The hub then has the right to
  # impersonate, which RBAC cannot narrow to a prefix, so its account is worth as much as a cluster admin's.
  impersonate: false
  sessionLifetime: 12h
  terminalSessionLifetime: 168h

# An Ingress for browsers and berthctl, at the host of externalURL. Agents go on using the Service above.
ingress:
  enabled: false
  className: ""
  # The certificate for that host. Empty for the controller's own.
  tlsSecret: ""
  # They go over the chart's own, which tell ingress-nginx to speak TLS to the hub and to pass streams on.
  annotations: {}

# One leads, and all serve the webhooks. More than one need PostgreSQL.
replicas: 1

# In place of SQLite. The Secret holds a URL such as
# postgresql://USER:PASSWORD@HOST/DATABASE?sslmode=verify-full&sslrootcert=/etc/berth/postgres/ca.crt.
postgres:
  secret: ""
  key: uri
  # Mounted at /etc/berth/postgres, for the URL's sslrootcert, sslcert and sslkey.
  tlsSecret: ""

# The volume of the SQLite database. The claim is kept when the chart is uninstalled.
persistence:
  size: 10Gi
  storageClass: ""
  existingClaim: ""

# The chart that `berthctl join-token` names in the command that it prints.
agentChart: charts/berth-agent

# A Secret with tls.crt, tls.key and ca.crt, such as cert-manager makes. The hub then serves with that certificate,
# and also takes agents whose certificate that CA issued, with the cluster's name as its common name.
tlsSecret: ""

# Whether the hub may read the ConfigMaps and Secrets that jobs ask to take along (berth.dev/carry).
allowCarry: true
# Whether berthctl exec, port-forward and cp reach jobs on the manager itself and on workers without an agent. Only then
# has the hub the rights to pods/exec and pods/portforward here. An agent's chart has a value of its own.
allowExec: false

# For workers without an agent.
kubeconfigs:
  # Where their Secrets and ClusterProfiles are, such as kueue-system. Defaults to the release's namespace.
  namespace: ""
  # For kubeconfigs with locationType Path, and for the programs that ClusterProfiles need.
  volumes: []
  volumeMounts: []

# Kueue's Configuration, such as multiKueue.workerLostTimeout or fairSharing. Listening addresses are set by the chart.
config:
  integrations:
    # The webhooks and the program's role cover these kinds alone. docs/jobs.md names the others.
    frameworks:
      - batch/job
      - jobset.x-k8s.io/jobset
      - kubeflow.org/mpijob
      - trainer.kubeflow.org/trainjob
      - ray.io/rayjob
      - ray.io/raycluster
      - ray.io/rayservice
      - workload.codeflare.dev/appwrapper
      - pod
      - deployment
      - statefulset
      - leaderworkerset.x-k8s.io/leaderworkerset
# Kueue's feature gates, such as PartialAdmission: false.
featureGates: {}
logLevel: info
extraArgs: []

# A proxy on the way to workers that are reached by kubeconfig. This cluster's own API server is always reached directly.
proxy:
  # http://HOST:PORT, or the same with https or socks5.
  url: ""
  # Instead of url, for one with a password: a Secret with the URL under the key `url`.
  secret: ""
  # Hosts, domains and networks that are reached directly, as in NO_PROXY.
  noProxy: []

image:
  # Required. It is built from the Dockerfile, and one image has both programs.
  repository: ""
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

crds:
  # They are kept when the chart is uninstalled, and so are all objects of their kinds.
  install: true

webhook:
  # For an API server that cannot reach Services: https://HOST:PORT, leading to the pod's port 9443.
  url: ""
  timeoutSeconds: 10
  # The webhooks are not called in these, nor in kube-system and the release's namespace.
  excludedNamespaces: []

# Registers Kueue's visibility API with the API server, and lets berthctl reach the hub through it.
visibility:
  enabled: true
  # Needed with webhook.url: NAME:PORT, leading to the pod's port 8082.
  externalAddress: ""

# The first two need the Prometheus Operator. The dashboard is a ConfigMap that Grafana's sidecar picks up.
monitoring:
  serviceMonitor: false
  alerts: false
  grafanaDashboard: false
  # For the ServiceMonitor and the rules, such as release: prometheus.
  labels: {}

# With several replicas, a node's drain takes one at a time.
podDisruptionBudget:
  enabled: true

# Shuts every port but those below. Each list holds NetworkPolicy peers, and an empty one lets everybody in.
networkPolicy:
  enabled: false
  # The API server.
  webhookFrom: []
  # The API server, and Prometheus.
  visibilityFrom: []
  # Agents, and users of the REST API and the dashboard.
  agentsFrom: []

certManager:
  # The certificate of the webhooks and the aggregated APIs, and the injection of its CA. Otherwise Berth does both.
  webhooks: false
  # The hub's own certificate, in place of tlsSecret. Whoever has one from that issuer is taken for an agent.
  link: false
  # Such as {kind: ClusterIssuer, name: fleet-ca}. It must fill in ca.crt. Without one, the webhooks' is self-signed.
  issuerRef: {}

# For how long timelines, last lines and actions are kept. Daily sums of usage stay for 25 months.
historyRetention: 720h
# How much of those is kept, such as 4Gi. Empty for 40% of the volume, or 20Gi in PostgreSQL.
historySize: ""

# Unless memory is given here, the pod asks for 256Mi, or with home: embedded for what maxJobs needs.
resources:
  requests: {cpu: 100m}
nodeSelector: {}
tolerations: []
affinity: {}
# Empty for system-cluster-critical, so that no job can take Berth's place on a node.
priorityClassName: ""
# Goes over the chart's own, which runs as user and group 65532, or on OpenShift as whoever it assigns.
podSecurityContext: {}
podLabels: {}
podAnnotations: {}
