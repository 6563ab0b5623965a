apiVersion: v2
name: berth-agent
description: Berth's agent, which runs the hub's jobs and local ones within this cluster's quota. Install it on each worker.
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
keywords: [batch, queue, kueue, multicluster]
