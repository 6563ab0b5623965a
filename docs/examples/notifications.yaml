# For an admin: a Slack channel that the namespace research may post to. Its URL is in the Secret research-slack.
apiVersion: berth.dev/v1
kind: NotificationDestination
metadata:
  name: research-slack
spec:
  format: Slack
  secretName: research-slack
  namespaces: [research]
---
# For the team: what it wants to hear of.
apiVersion: berth.dev/v1
kind: NotificationRule
metadata:
  name: trouble
  namespace: research
spec:
  destination: research-slack
  events: [Failed, Preempted, Stuck, NearRunLimit]
