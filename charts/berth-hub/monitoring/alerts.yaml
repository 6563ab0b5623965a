groups:
  - name: berth
    rules:
      - alert: BerthDown
        # A pod that is pending, or was never made, is no target and has no `up`.
        expr: up{job=~"berth-hub|berth-agent"} == 0 or absent(up{job=~"berth-hub|berth-agent"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ or $labels.job "Berth" }} does not answer'
          description: Running jobs go on, but none is admitted, and new jobs for a queue are refused.
      - alert: BerthCommitsFailing
        expr: berth_commits_failing == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The hub cannot write to its disk
          description: Nothing is dispatched until it can. berthctl doctor names the cause.
      - alert: BerthCommitsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(berth_commit_duration_seconds_bucket[10m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The hub's commits take more than a second
          description: Every dispatch waits for one. Give the hub a faster volume.
      - alert: BerthClusterDisconnected
        expr: berth_cluster_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Cluster {{ $labels.cluster }} is not connected"
          description: It gets no jobs. berthctl clusters says why.
      - alert: BerthJobsStranded
        expr: berth_cluster_stranded_workloads > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} jobs wait for cluster {{ $labels.cluster }}, which cannot be reached"
          description: "They keep their quota. If nothing runs there any more, berthctl forget {{ $labels.cluster }} moves them."
      - alert: BerthJobHoldsIdleDevices
        expr: berth_idle_workload_resource{resource=~".+/.+"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_namespace }}/{{ $labels.job_name }} holds {{ $value }} {{ $labels.resource }} without running: {{ $labels.reason }}"
          description: berthctl why says what its pods lack.
      - alert: BerthAcceleratorsIdleWhileJobsWait
        expr: berth_idle_accelerators > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} {{ $labels.resource }} are free while jobs wait for them"
          description: berthctl doctor names one of those jobs, and berthctl why says what keeps it.
      - alert: BerthClusterFlapping
        expr: increase(berth_links_opened_total[15m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "Cluster {{ $labels.cluster }} keeps losing its link"
          description: Look for a proxy with a short idle timeout, or an agent that restarts.
      - alert: BerthAgentDisconnected
        expr: berth_agent_connected == 0 and max_over_time(berth_agent_connected[1d]) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The agent has lost its hub
          description: This cluster's own jobs are still queued. The agent's log has the cause.
      - alert: BerthQueueInactive
        expr: kueue_cluster_queue_status{status="pending"} == 1 and on (cluster_queue) sum by (cluster_queue) (kueue_pending_workloads) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "ClusterQueue {{ $labels.cluster_queue }} is not active, and jobs wait in it"
          description: berthctl queues says why.
      - alert: BerthBudgetNearlySpent
        expr: berth_budget_spent_ratio >= 0.9
        labels: {severity: warning}
        annotations:
          summary: "Budget {{ $labels.budget }} is nearly or wholly spent"
          description: berthctl budgets shows how much is left, and until when.
      - alert: BerthManyEvictions
        expr: sum by (cluster_queue, reason) (increase(kueue_evicted_workloads_total{reason!="Deactivated"}[1h])) > 50
        labels: {severity: warning}
        annotations:
          summary: "ClusterQueue {{ $labels.cluster_queue }} evicts many jobs: {{ $labels.reason }}"
          description: berthctl usage shows the hours that preemption has cost.
