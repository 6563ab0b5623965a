# A Grafana dashboard. The chart turns it into JSON.
uid: berth
title: Berth
schemaVersion: 39
refresh: 30s
time: {from: now-6h, to: now}
templating:
  list:
    - {name: source, label: Source, type: datasource, query: prometheus}
panels:
  - title: Waiting jobs
    type: timeseries
    datasource: {type: prometheus, uid: "${source}"}
    gridPos: {"x": 0, "y": 0, "w": 8, "h": 8}
    fieldConfig: {defaults: {unit: short, min: 0}}
    targets:
      - refId: A
        legendFormat: "{{cluster_queue}}"
        expr: sum by (cluster_queue) (kueue_pending_workloads)
  - title: Running jobs
    type: timeseries
    datasource: {type: prometheus, uid: "${source}"}
    gridPos: {"x": 8, "y": 0, "w": 8, "h": 8}
    fieldConfig: {defaults: {unit: short, min: 0}}
    targets:
      - refId: A
        legendFormat: "{{cluster_queue}}"
        expr: sum by (cluster_queue) (kueue_admitted_active_workloads)
  - title: Wait until admission, 90th percentile
    type: timeseries
    datasource: {type: prometheus, uid: "${source}"}
    gridPos: {"x": 16, "y": 0, "w": 8, "h": 8}
    fieldConfig: {defaults: {unit: s, min: 0}}
    targets:
      - refId: A
        legendFormat: "{{cluster_queue}}"
        expr: histogram_quantile(0.9, sum by (cluster_queue, le) (rate(kueue_admission_wait_time_seconds_bucket[$__rate_interval])))
  - title: Use of the workers' quota
    type: timeseries
    datasource: {type: prometheus, uid: "${source}"}
    gridPos: {"x": 0, "y": 8, "w": 8, "h": 8}
    fieldConfig: {defaults: {unit: percentunit, min: 0}}
    targets:
      - refId: A
        legendFormat: "{{cluster}} {{resource}}"
        expr: sum by (cluster, resource) (berth_cluster_usage) / sum by (cluster, resource) (berth_cluster_quota)
  - title: Connected workers
    type: timeseries
    datasource: {type: prometheus, uid: "${source}"}
    gridPos: {"x": 8, "y": 8, "w": 8, "h": 8}
    fieldConfig: {defaults: {unit: short, min: 0}}
    targets:
      - refId: A
        legendFormat: "{{cluster}}"
        expr: berth_cluster_connected
  - title: Jobs placed per minute
    type: timeseries
    datasource: {type: prometheus, uid: "${source}"}
    gridPos: {"x": 16, "y": 8, "w": 8, "h": 8}
    fieldConfig: {defaults: {unit: short, min: 0}}
    targets:
      - refId: A
        legendFormat: "{{cluster}}"
        expr: 60 * sum by (cluster) (rate(multikueue_workloads_dispatched_total[$__rate_interval]))
  - title: Evictions per hour
    type: timeseries
    datasource: {type: prometheus, uid: "${source}"}
    gridPos: {"x": 0, "y": 16, "w": 8, "h": 8}
    fieldConfig: {defaults: {unit: short, min: 0}}
    targets:
      - refId: A
        legendFormat: "{{reason}}"
        expr: 3600 * sum by (reason) (rate(kueue_evicted_workloads_total[$__rate_interval]))
  - title: Dispatch, 99th percentile
    type: timeseries
    datasource: {type: prometheus, uid: "${source}"}
    gridPos: {"x": 8, "y": 16, "w": 8, "h": 8}
    fieldConfig: {defaults: {unit: s, min: 0}}
    targets:
      - refId: A
        legendFormat: "dispatch"
        expr: histogram_quantile(0.99, sum by (le) (rate(berth_dispatch_duration_seconds_bucket[$__rate_interval])))
  - title: Commit, 99th percentile
    type: timeseries
    datasource: {type: prometheus, uid: "${source}"}
    gridPos: {"x": 16, "y": 16, "w": 8, "h": 8}
    fieldConfig: {defaults: {unit: s, min: 0}}
    targets:
      - refId: A
        legendFormat: "commit"
        expr: histogram_quantile(0.99, sum by (le) (rate(berth_commit_duration_seconds_bucket[$__rate_interval])))
