apiVersion: v2
name: berth-hub
description: Berth's hub, the global batch queue of a fleet of Kubernetes clusters. Install it on the manager.
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.32.0-0"
keywords: [batch, queue, kueue, multicluster]
