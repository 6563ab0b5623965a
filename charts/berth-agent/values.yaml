hub:
  # HOST:PORT. Without it, the agent queues this cluster's own jobs and nothing else.
  address: ""

# From `berthctl join-token CLUSTER`. It works once; the agent then keeps its own key in the Secret berth-agent-identity.
joinToken: ""
# Instead of joinToken: a Secret with the token under the key `token`.
joinTokenSecret: ""
# Instead of joining: a Secret with tls.crt, tls.key and ca.crt from the issuer of the hub's tlsSecret.
tlsSecret: ""

# One leads, and all serve the webhooks.
replicas: 1

# What the hub may run here; empty for all. Kinds are named as in integrations.frameworks, such as batch/job.
allowedNamespaces: []
allowedKinds: []

# Whether a hub's job may bring ConfigMaps and Secrets (berth.dev/carry). The agent then makes and removes those.
allowCarry: false
# Whether the manager's users may use berthctl exec, port-forward and cp on the hub's jobs here. Only then has the agent
# the rights to pods/exec and pods/portforward.
allowExec: false
# Whether a hub's job is refused while a ConfigMap, Secret, ServiceAccount or volume claim that it uses is missing here.
checkReferences: true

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

# A proxy on the way to the hub. This cluster's own API server is always reached directly.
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

# Registers Kueue's visibility API with the API server.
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

certManager:
  # The certificate of the webhooks and the aggregated APIs, and the injection of its CA. Otherwise Berth does both.
  webhooks: false
  # The agent's certificate, from the hub's issuer and for the name of this MultiKueueCluster, instead of joining.
  link: false
  clusterName: ""
  # Such as {kind: ClusterIssuer, name: fleet-ca}. It must fill in ca.crt. Without one, the webhooks' is self-signed.
  issuerRef: {}

teams:
  # Lets the agent make the namespace and the LocalQueue that a hub's job lacks here, leading to this ClusterQueue.
  clusterQueue: ""
  # It then makes that ClusterQueue too, keeps its quota at what the Nodes can allocate, and admits a job there only if
  # each of its pods has a node.
  followNodes: false
  # Each value of this label becomes a flavor. For nodes without it, the usual labels of clouds and vendors are tried.
  flavorLabel: nvidia.com/gpu.product
  # Node labels that group the nodes, the widest first, such as [example.com/block, example.com/rack].
  nodeLevels: []
  # Pools that an autoscaler grows, each with its maxNodes and with the labels, taints and allocatable of one node.
  pools: []

# Whether the hub is sent how each job's pods ended, with their last 200 lines. It stores those.
keepEvidence: true

# The memory grows with the cluster's pods, as "Sizing" in docs/performance.md says.
resources:
  requests: {cpu: 100m, memory: 256Mi}
nodeSelector: {}
tolerations: []
affinity: {}
# Empty for system-cluster-critical, so that no job can take Berth's place on a node.
priorityClassName: ""
# Goes over the chart's own, which runs as user and group 65532, or on OpenShift as whoever it assigns.
podSecurityContext: {}
podLabels: {}
podAnnotations: {}
