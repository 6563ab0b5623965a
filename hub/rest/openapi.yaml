openapi: 3.0.3
info:
  title: Berth
  version: v1
  description: >-
    The hub's own routes. It also serves Kubernetes objects and Kueue's visibility API at their usual paths, and
    Prometheus metrics at /metrics. Every answer follows the caller's RBAC rights on the manager cluster, or its roles
    on an embedded hub. Amounts
    that are numbers are in whole units: cores, bytes and devices. Fields may be added in later releases.
security: [{bearer: []}, {session: []}]
paths:
  /berth/v1/whoami:
    get:
      summary: Who the caller is, and what it may see.
      responses: {"200": {description: The caller., content: {application/json: {schema: {$ref: "#/components/schemas/Caller"}}}}, default: &failure {$ref: "#/components/responses/Failure"}}
  /berth/v1/openapi.json:
    get:
      summary: This document.
      responses: {"200": {description: The document., content: {application/json: {schema: {type: object}}}}, default: *failure}
  /berth/v1/jobs:
    get:
      summary: A page of the jobs in the namespaces where the caller may list workloads.
      parameters:
        - &scope {name: namespace, in: query, schema: &text {type: string}, description: Only this namespace.}
        - {name: queue, in: query, schema: *text, description: A LocalQueue's name.}
        - {name: clusterQueue, in: query, schema: *text}
        - {name: cluster, in: query, schema: *text}
        - {name: user, in: query, schema: *text, description: "The submitter, or `me` for the caller."}
        - {name: phase, in: query, schema: *text, description: "Phases, with commas between."}
        - {name: search, in: query, schema: *text, description: "Words that must each be in the name, namespace, queue, cluster or user. Also namespace/name, or a Workload's name."}
        - {name: labelSelector, in: query, schema: *text, description: "As in Kubernetes, for the job's own labels."}
        - {name: objects, in: query, schema: {type: boolean}, description: Gives each job its `objects`.}
        - {name: sort, in: query, schema: {type: string, default: created, enum: [created, started, priority, pods, phase, name, namespace, queue, clusterQueue, cluster, user]}}
        - {name: order, in: query, schema: {type: string, default: desc, enum: [asc, desc]}}
        - {name: limit, in: query, schema: {type: integer, default: 100, minimum: 0, maximum: 1000}}
        - {name: offset, in: query, schema: {type: integer, default: 0, minimum: 0}}
        - {name: all, in: query, description: "Every job that matches in one streamed answer, in place of a page.", schema: {type: boolean, default: false}}
      responses: {"200": {description: The page., content: {application/json: {schema: {$ref: "#/components/schemas/JobPage"}}}}, default: *failure}
  /berth/v1/changes:
    get:
      summary: A live stream of changes to those jobs.
      description: >-
        One JSON object per line: the first at once, then up to four a second, and an empty one every five seconds.
        The stream ends after five minutes, so that the caller's rights are checked again.
      parameters: [*scope]
      responses: {"200": {description: The stream., content: {application/x-ndjson: {schema: {$ref: "#/components/schemas/Changes"}}}}, default: *failure}
  /berth/v1/namespaces/{namespace}/jobs/{name}:
    parameters: &job
      - {name: namespace, in: path, required: true, schema: *text}
      - {name: name, in: path, required: true, schema: *text, description: A job's name or a Workload's.}
      - {name: kind, in: query, schema: *text, description: Needed only if jobs of several kinds have that name.}
    get:
      summary: A job with its timeline and the evidence of its attempts. A deleted job is found while the history has it.
      responses: {"200": {description: The job., content: {application/json: {schema: {$ref: "#/components/schemas/Story"}}}}, default: *failure}
  /berth/v1/namespaces/{namespace}/jobs/{name}/why:
    parameters: *job
    get:
      summary: Why a job is where it is. Jobs that the caller may not see are not named.
      responses: {"200": {description: The reasons., content: {application/json: {schema: {$ref: "#/components/schemas/Why"}}}}, default: *failure}
  /berth/v1/namespaces/{namespace}/jobs/{name}/manifests:
    parameters: *job
    get:
      summary: The job and its Workload as YAML. Takes the right to get the job.
      responses: {"200": {description: The manifests., content: {application/json: {schema: {$ref: "#/components/schemas/Manifests"}}}}, default: *failure}
  /berth/v1/namespaces/{namespace}/jobs/{name}/logs:
    parameters: *job
    get:
      summary: A job's logs. Takes the right to get pods/log.
      description: >-
        They are live while the job runs. Otherwise they are the lines that were kept of its latest attempt, and the
        header Berth-Kept-From-Attempt says so. 409 means that there are none yet.
      parameters:
        - {name: follow, in: query, schema: {type: boolean}, description: Go on until the attempt ends.}
        - {name: tailLines, in: query, schema: {type: integer, minimum: -1}, description: Only the last lines of each container.}
        - {name: pod, in: query, schema: *text, description: "Its name, rank or hostname."}
        - {name: container, in: query, schema: *text}
        - {name: attempt, in: query, schema: {type: integer, minimum: 1}, description: The kept lines of that attempt.}
      responses: {"200": {description: The lines., content: {text/plain: {schema: *text}}}, default: *failure}
  /berth/v1/namespaces/{namespace}/jobs/{name}/exec:
    parameters: *job
    get:
      summary: A websocket to a command in one of the job's pods. Takes the right to create pods/exec.
      parameters:
        - {name: command, in: query, required: true, schema: *text, description: A JSON list of the program and its arguments.}
        - &pod {name: pod, in: query, schema: *text, description: "Its name, rank or hostname; else the first that runs."}
        - &container {name: container, in: query, schema: *text}
        - {name: stdin, in: query, schema: {type: boolean}}
        - {name: tty, in: query, schema: {type: boolean}}
        - {name: shell, in: query, schema: {type: boolean, default: true}, description: Whether the container's sh starts the command.}
      responses: &stream {"101": {description: "A stream into the pod, as docs/protocol.md describes it."}, default: *failure}
  /berth/v1/namespaces/{namespace}/jobs/{name}/portforward:
    parameters: *job
    get:
      summary: A websocket for one connection to a port of one of the job's pods. Takes the right to create pods/portforward.
      parameters:
        - {name: port, in: query, schema: {type: integer, minimum: 1, maximum: 65535}, description: Without it the stream only names the pod.}
        - *pod
      responses: *stream
  /berth/v1/namespaces/{namespace}/jobs/{name}/copy:
    parameters: *job
    get:
      summary: A websocket that carries a tar archive from or to one of the job's pods. Takes the right to create pods/exec.
      parameters:
        - {name: from, in: query, schema: *text, description: The path whose archive is the stream's output.}
        - {name: to, in: query, schema: *text, description: The path at which the stream's input is unpacked.}
        - {name: entry, in: query, schema: *text, description: "With `to`, the name of the archive's one top entry."}
        - *pod
        - *container
      responses: *stream
  /berth/v1/namespaces/{namespace}/jobs/{name}/stop:
    parameters: *job
    post:
      summary: Stops a job and keeps it out of its queue. Takes the right to patch the job or its Workload.
      parameters: &limited [{name: notAfter, in: query, schema: {type: string, format: date-time}, description: "If the hub comes to the action later than this, by its own clock, it does nothing and answers 504."}]
      requestBody: &expecting {content: {application/json: {schema: {type: object, properties: {expect: &expect {type: object, description: "Fields as the caller last saw them: of the job or the cluster as listed, a queue's stopPolicy, or a join token's warning. If one differs, the hub does nothing and answers 409, with the present fields in details.current."}}}}}}
      responses: &acted {"200": {description: "It is done and recorded, or it would have changed nothing.", content: {application/json: {schema: {$ref: "#/components/schemas/Acted"}}}}, default: *failure}
  /berth/v1/namespaces/{namespace}/jobs/{name}/resume:
    parameters: *job
    post: {summary: Puts a job back in its queue that was stopped or is held since a restore. Takes the same right., parameters: *limited, requestBody: *expecting, responses: *acted}
  /berth/v1/restored-jobs/resume:
    post: {summary: Releases every job that is held since a restore. Takes the right to patch workloads in all namespaces., responses: *acted}
  /berth/v1/namespaces/{namespace}/jobs/{name}/priority:
    parameters: *job
    post:
      summary: Gives a job a WorkloadPriorityClass, or a number, which takes the right to patch workloads.
      parameters: *limited
      requestBody: {required: true, content: {application/json: {schema: {type: object, properties: {expect: *expect, priorityClass: *text, value: &whole {type: integer}}}}}}
      responses: *acted
  /berth/v1/namespaces/{namespace}/gpu-models:
    parameters:
      - {name: namespace, in: path, required: true, schema: *text}
    get:
      summary: The flavors with node labels in which a job of a LocalQueue could get GPUs. Takes the right to list workloads.
      parameters:
        - {name: queue, in: query, schema: {type: string, default: default}}
        - {name: resource, in: query, schema: {type: string, default: nvidia.com/gpu}}
      responses:
        "200":
          description: The flavors of the manager and of the workers.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {type: object, required: [name, nodeLabels], properties: {name: *text, nodeLabels: {type: object, additionalProperties: *text}}}}
        default: *failure
  /berth/v1/clusters:
    get:
      summary: The workers. Takes the right to list multikueueclusters.
      responses: {"200": {description: The workers., content: {application/json: {schema: {$ref: "#/components/schemas/Clusters"}}}}, default: *failure}
  /berth/v1/clusters/{name}/nodes:
    parameters: [{name: name, in: path, required: true, schema: *text}]
    get:
      summary: A worker's nodes and who is on them, as its agent tells them now. Takes the right to list multikueueclusters and all workloads.
      responses: {"200": {description: The nodes., content: {application/json: {schema: {$ref: "#/components/schemas/Nodes"}}}}, default: *failure}
  /berth/v1/clusters/{name}/maintenance:
    parameters: [{name: name, in: path, required: true, schema: *text}]
    post:
      summary: Cordons, drains, forgets or uncordons a worker; the last undoes the others. Or has it use an avoided node again. Takes the right to patch it. Or removes one that is not connected and has no jobs, which takes the right to delete it.
      parameters: *limited
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [action], properties: {expect: *expect, action: {type: string, enum: [cordon, uncordon, drain, forget, remove, clear-node]}, node: {type: string, description: For clear-node.}, deadline: {type: string, description: "For drain: a time, or how long from now, such as 2h."}}}}}}
      responses: *acted
  /berth/v1/calendar:
    get:
      summary: What runs, is planned and is reserved on each cluster. Takes the right to list multikueueclusters.
      responses: {"200": {description: The calendars., content: {application/json: {schema: {$ref: "#/components/schemas/Calendar"}}}}, default: *failure}
  /berth/v1/queues:
    get:
      summary: The cohort trees, parents first. A caller who may not list clusterqueues gets those that serve its namespaces.
      parameters: [*scope, {name: accelerators, in: query, schema: {type: boolean}, description: Adds what is free of those.}]
      responses: {"200": {description: The cohorts and ClusterQueues., content: {application/json: {schema: {$ref: "#/components/schemas/Queues"}}}}, default: *failure}
  /berth/v1/queues/{name}/stop-policy:
    parameters: [{name: name, in: path, required: true, schema: *text}]
    post:
      summary: Holds, drains or releases a ClusterQueue. Takes the right to patch it.
      parameters: *limited
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [stopPolicy], properties: {expect: *expect, stopPolicy: &policy {type: string, enum: [None, Hold, HoldAndDrain]}}}}}}
      responses: *acted
  /berth/v1/usage:
    get:
      summary: Resource-hours and their cost in the caller's namespaces, running jobs included.
      parameters:
        - *scope
        - {name: since, in: query, schema: {type: string, default: 7d}, description: "A time, a date, or how long ago, such as 90m or 30d."}
        - {name: until, in: query, schema: *text, description: Likewise. The default is now.}
        - {name: month, in: query, schema: *text, description: "In place of since and until: such as 2026-12, or last."}
        - {name: timeZone, in: query, schema: {type: string, default: UTC}, description: Of the month and of dates.}
        - {name: by, in: query, schema: {type: string, default: namespace}, description: "Some of queue (the ClusterQueue), namespace, user, cluster and flavor, with commas between."}
        - {name: format, in: query, schema: {type: string, default: json, enum: [json, csv]}}
      responses: {"200": {description: The sums., content: {application/json: {schema: {$ref: "#/components/schemas/Usage"}}, text/csv: {schema: *text}}}, default: *failure}
  /berth/v1/budgets:
    get:
      summary: The Budgets that concern the caller's namespaces.
      parameters: [*scope]
      responses: {"200": {description: The budgets., content: {application/json: {schema: {$ref: "#/components/schemas/Budgets"}}}}, default: *failure}
  /berth/v1/prices:
    get:
      summary: The present prices, for whoever may list the workloads of a namespace.
      parameters: [*scope]
      responses: {"200": {description: The prices., content: {application/json: {schema: {$ref: "#/components/schemas/Prices"}}}}, default: *failure}
  /berth/v1/namespaces/{namespace}/priorities:
    parameters: [{name: namespace, in: path, required: true, schema: *text}]
    get:
      summary: The WorkloadPriorityClasses, highest first, and which the caller may use. Takes the right to list workloads.
      parameters: [{name: queue, in: query, schema: *text, description: "A LocalQueue. Else the one named default, or without that any."}]
      responses: {"200": {description: The classes., content: {application/json: {schema: {$ref: "#/components/schemas/Priorities"}}}}, default: *failure}
  /berth/v1/trends:
    get:
      summary: Backlog, use and waiting time, for up to 90 days. Takes the right to list clusterqueues.
      parameters: [{name: since, in: query, schema: {type: string, default: 1h}}]
      responses: {"200": {description: "A sample every 2 seconds, and before the last 15 minutes the means of each minute. For more than a day, the means of each hour and the latest sample.", content: {application/json: {schema: {$ref: "#/components/schemas/Trends"}}}}, default: *failure}
  /berth/v1/actions:
    get:
      summary: What users have done through the hub, latest first. Takes the right to list all workloads.
      parameters: [{name: limit, in: query, schema: {type: integer, default: 100, minimum: 1, maximum: 1000}}]
      responses: {"200": {description: The actions., content: {application/json: {schema: {$ref: "#/components/schemas/Actions"}}}}, default: *failure}
  /berth/v1/snapshot:
    get:
      summary: The live state as input for berthctl simulate. Takes the right to list all workloads and clusterqueues.
      parameters: [{name: since, in: query, description: "A time, or how long ago. Adds the jobs since then, and the workers, which takes the right to list multikueueclusters.", schema: *text}]
      responses: {"200": {description: A List of manifests., content: {application/json: {schema: {type: object, required: [apiVersion, kind, items], properties: {apiVersion: *text, kind: *text, warnings: {type: array, items: *text}, items: {type: array, items: {type: object}}}}}}}, default: *failure}
  /berth/v1/doctor:
    get:
      summary: What is wrong with the installation, and each fix. Takes the right to list multikueueclusters.
      responses: {"200": {description: The findings., content: {application/json: {schema: {$ref: "#/components/schemas/Findings"}}}}, default: *failure}
  /berth/v1/backup:
    get:
      summary: The database at one moment, and the CA. Takes the rights to get the CA's Secret and to list all workloads.
      responses: {"200": {description: "One JSON value on each line. If reading fails midway, the last is a Status.", content: {application/x-ndjson: {schema: {}}}}, default: *failure}
  /berth/v1/restore:
    post:
      summary: Takes a backup in parts, and after the last replaces the database and the CA and starts over. Takes the rights to update the CA's Secret and all workloads.
      parameters:
        - {name: upload, in: query, description: From the answer to the part before; none for the first., schema: *text}
        - {name: offset, in: query, description: How many bytes have been sent before., schema: *whole}
        - {name: last, in: query, schema: {type: boolean, default: false}}
        - {name: keepCA, in: query, description: With the last part., schema: {type: boolean, default: false}}
      requestBody: {required: true, content: {application/octet-stream: {schema: {type: string}}}}
      responses: {"200": {description: "The upload so far, or after the last part what was restored.", content: {application/json: {schema: {type: object, properties: {upload: *text, offset: *whole, takenAt: *text, rows: *whole, hasReplacedCA: {type: boolean}}}}}}, default: *failure}
  /berth/v1/join-tokens:
    post:
      summary: Makes a single-use token with which an agent joins. Takes the right to update multikueueclusters/status.
      parameters: *limited
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [cluster], properties: {expect: *expect, cluster: *text, ttl: {type: string, default: 1h}}}}}}
      responses: {"200": {description: The token., content: {application/json: {schema: {$ref: "#/components/schemas/Invitation"}}}}, default: *failure}
  /berth/v1/sign-in:
    get:
      tags: [access]
      security: []
      summary: Where a browser begins to sign in, and whether the caller has a session.
      responses: {"200": {description: The address is empty if the hub has no provider., content: {application/json: {schema: {type: object, required: [url, isSignedIn], properties: {url: *text, isSignedIn: {type: boolean}}}}}}, default: *failure}
  /berth/v1/sign-in/start:
    get:
      tags: [access]
      security: []
      summary: Sends a browser to the provider.
      responses: {"303": {description: To the provider.}, default: &page {description: "Why not, for a person to read.", content: {text/plain: {schema: *text}}}}
  /berth/v1/sign-in/callback:
    get:
      tags: [access]
      security: []
      summary: Where the provider sends the browser back. It sets the session's cookie.
      parameters: [{name: code, in: query, schema: *text}, {name: state, in: query, schema: *text}, {name: iss, in: query, schema: *text}]
      responses: {"303": {description: To the dashboard.}, default: *page}
  /berth/v1/sign-in/device:
    post:
      tags: [access]
      security: []
      summary: Begins the device flow. The user opens the address, and confirms the user code there.
      responses: {"200": {description: The codes., content: {application/json: {schema: {type: object, required: [deviceCode, userCode, url, expiresInSeconds, intervalSeconds], properties: {deviceCode: *text, userCode: *text, url: *text, expiresInSeconds: {type: integer}, intervalSeconds: {type: integer}}}}}}, default: *failure}
  /berth/v1/sign-in/device/token:
    post:
      tags: [access]
      security: []
      summary: Asks whether the user has confirmed. After SlowDown, wait five seconds longer each time.
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [deviceCode], properties: {deviceCode: *text}}}}}
      responses: {"200": {description: "The state, and once signed in the bearer token.", content: {application/json: {schema: {type: object, required: [state], properties: {state: {type: string, enum: [Pending, SlowDown, SignedIn]}, token: *text, user: *text, expiresAt: *text}}}}}, default: *failure}
  /berth/v1/sign-out:
    post:
      tags: [access]
      security: [{}, {bearer: []}, {session: []}]
      summary: Ends the caller's session and its open streams. A token is no session.
      responses: {"200": {description: Whether there was one., content: {application/json: {schema: {type: object, required: [wasSignedIn], properties: {wasSignedIn: {type: boolean}}}}}}, default: *failure}
  /berth/v1/sessions/revoke:
    post:
      tags: [access]
      summary: Ends every session of a user. Takes the right to delete sessions.api.berth.dev.
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [user], properties: {user: *text}}}}}
      responses: {"200": {description: How many have ended., content: {application/json: {schema: {type: object, required: [user, sessions], properties: {user: *text, sessions: {type: integer}}}}}}, default: *failure}
  /berth/v1/roles:
    get:
      tags: [access, embedded]
      summary: The caller's roles, and all those of the namespaces whose admin it is.
      responses: {"200": {description: The roles., content: {application/json: {schema: {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Binding"}}}}}}}, default: *failure}
  /berth/v1/roles/grant:
    post: &binding
      tags: [access, embedded]
      summary: Gives a role, or takes it away. Takes the role admin in that namespace.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Binding"}}}}
      responses: {"200": {description: The role., content: {application/json: {schema: {$ref: "#/components/schemas/Binding"}}}}, default: *failure}
  /berth/v1/roles/revoke:
    post: *binding
  /berth/v1/tokens:
    get:
      tags: [access, embedded]
      summary: The tokens of the namespaces whose admin the caller is.
      responses: {"200": {description: The tokens., content: {application/json: {schema: {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Token"}}}}}}}, default: *failure}
  /berth/v1/tokens/create:
    post:
      tags: [access, embedded]
      summary: Makes a token for automation. Takes the role admin in that namespace, and not by such a token.
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [name, namespace, role], properties: {name: *text, namespace: &reach {type: string, description: Empty for all.}, role: &role {type: string, enum: [admin, user, viewer]}, ttl: {type: string, default: 90d}}}}}}
      responses: {"200": {description: The only answer that has the token itself., content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}}, default: *failure}
  /berth/v1/tokens/revoke:
    post:
      tags: [access, embedded]
      summary: Ends a token and its open streams. Takes the role admin in its namespace.
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [name], properties: {name: *text, namespace: *reach}}}}}
      responses: {"200": {description: The token., content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}}, default: *failure}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    session: {type: apiKey, in: cookie, name: __Host-berth-session, description: "The dashboard's. It needs the header Berth-Request too, with any value."}
  responses:
    Failure: {description: A Kubernetes Status., content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
  schemas:
    Status:
      type: object
      required: [kind, code, reason, message]
      properties: {apiVersion: *text, kind: *text, metadata: {type: object}, details: {type: object}, status: *text, code: *whole, reason: *text, message: *text}
    Binding:
      type: object
      description: It has either a user or a group.
      required: [role, namespace]
      properties: {role: *role, namespace: *reach, user: *text, group: *text}
    Token:
      type: object
      required: [name, namespace, role, user, createdBy, createdAt, expiresAt]
      properties: {name: *text, namespace: *reach, role: *role, user: *text, createdBy: *text, createdAt: *text, expiresAt: *text, token: *text}
    Caller:
      type: object
      required: [user, home, version, namespaces, seesAllNamespaces, seesClusters, mayHoldQueues, mayAddClusters, mayMaintainClusters]
      properties:
        user: *text
        groups: {type: array, items: *text}
        home: {type: string, enum: [kubernetes, embedded]}
        version: *text
        time: {type: string, format: date-time, description: By the hub's clock.}
        namespaces: {type: array, items: *text, description: Those with a queue or a job that the caller may see.}
        seesAllNamespaces: &flag {type: boolean}
        seesClusters: *flag
        mayHoldQueues: *flag
        mayAddClusters: *flag
        mayMaintainClusters: *flag
    Job:
      type: object
      required: [namespace, name, kind, uid, workload, queue, clusterQueue, cluster, user, phase, reason, message, priority, priorityClass, pods, requests, createdAt, startedAt, endedAt]
      properties:
        namespace: *text
        name: *text
        kind: *text
        uid: *text
        workload: {type: string, description: Empty if it has none.}
        queue: *text
        clusterQueue: *text
        cluster: {type: string, description: "Where it runs or last ran. Empty while it waits, and on the manager."}
        user: {type: string, description: Who submitted it.}
        phase: {type: string, enum: [Pending, Reserved, Starting, Running, Stopping, Inactive, Succeeded, Failed], description: Reserved holds quota and waits for a check or a cluster. Starting waits for its pods to run.}
        reason: *text
        message: {type: string, description: "Why a pod of an admitted job does not run, if one does not."}
        priority: *whole
        priorityClass: *text
        pods: *whole
        requests: {type: object, additionalProperties: *text, description: "For all its pods together, as quantities."}
        createdAt: &moment {type: string, format: date-time, nullable: true}
        startedAt: *moment
        endedAt: *moment
        objects: {type: array, items: {type: object, properties: {path: *text, uid: *text}}, description: What is to be deleted for the job to go.}
    JobPage:
      type: object
      required: [items, total, offset, phases, version]
      properties:
        items: &jobs {type: array, items: {$ref: "#/components/schemas/Job"}}
        total: {type: integer, description: How many match.}
        labelSelector: {type: string, description: The one that was applied. A hub before 0.2.0 ignores it.}
        offset: *whole
        phases: {type: object, additionalProperties: *whole, description: How many in each phase match the other filters.}
        version: *whole
    Changes:
      type: object
      required: [type, version, jobs, removed, isComplete]
      properties:
        type: *text
        version: *whole
        jobs: *jobs
        removed: {type: array, items: *text, description: UIDs.}
        isComplete: {type: boolean, description: "False if too much has changed to be told, so list again."}
    Why:
      type: object
      required: [job, summary, lines]
      properties: &why
        job: {nullable: true, allOf: [{$ref: "#/components/schemas/Job"}]}
        summary: *text
        cause: {type: string, description: "The engine's word for a wait, such as NoQuota."}
        position: {type: integer, description: "In its ClusterQueue, from 1."}
        pending: *whole
        lines:
          type: array
          items:
            type: object
            required: [kind, subject, state, text]
            properties: {kind: {type: string, enum: [queue, check, cluster, setback, volumes, dependency]}, subject: *text, state: {type: string, enum: [room, waiting, never, away, failed, kept, met]}, text: *text, jobs: {type: array, description: The jobs whose going would let it past., items: {type: object, required: [subject], properties: {subject: *text}}}}
        chain:
          type: object
          description: The jobs near this one in its chain. The first box is its own, and a link has the indexes of two boxes.
          required: [boxes, links]
          properties:
            boxes:
              type: array
              items:
                type: object
                required: [name, kind, state, detail, exists, column, moreParents, moreChildren]
                properties: {name: *text, kind: {type: string, description: "Empty for a selector, and for a name that no job has."}, state: {type: string, description: "A phase, Deleted or Absent."}, detail: *text, exists: {type: boolean}, column: *whole, moreParents: *whole, moreChildren: *whole}
            links:
              type: array
              items:
                type: object
                required: [from, to, need]
                properties: {from: *whole, to: *whole, need: {type: string, enum: [succeeded, failed, ended, started]}}
        estimate:
          type: object
          description: The start if every job runs to its limit. Unless it is planned, jobs that are yet to come may delay it.
          required: [startsAt, inSeconds, basis]
          properties: {startsAt: &time {type: string, format: date-time}, inSeconds: *whole, isPlanned: {type: boolean}, basis: *text}
    Calendar:
      type: object
      required: [now, items]
      properties:
        now: *time
        items:
          type: array
          items:
            type: object
            required: [cluster, entries, leftOut]
            properties:
              cluster: {type: string, description: Empty for the manager.}
              leftOut: {type: integer, description: The running jobs beyond the 200 largest.}
              entries:
                type: array
                items:
                  type: object
                  required: [kind, subject, start, end, text]
                  properties: {kind: {type: string, enum: [Running, Planned, Reservation, Maintenance]}, subject: *text, start: *time, end: {type: string, format: date-time, nullable: true, description: Null for a job without a limit.}, text: *text}
    Story:
      type: object
      required: [job, summary, lines, timeline, evidence]
      properties:
        <<: *why
        timeline:
          type: array
          items:
            type: object
            required: [time, event, attempt, cluster, message]
            properties: {time: *time, event: *text, attempt: {type: integer, description: 0 for what belongs to none.}, cluster: *text, message: *text}
        evidence: {type: array, items: {$ref: "#/components/schemas/Evidence"}}
    Evidence:
      type: object
      description: How the pods of one attempt on a worker were when it ended. Failed pods come first.
      required: [attempt, cluster, time, pods, events, podsLeftOut]
      properties:
        attempt: *whole
        cluster: *text
        time: *time
        podsLeftOut: *whole
        pods:
          type: array
          items:
            type: object
            required: [name, phase, containers]
            properties:
              rank: {type: string, description: Its completion index; empty if it has none.}
              hostname: *text
              name: *text
              node: *text
              phase: *text
              reason: *text
              message: *text
              containers:
                type: array
                items: {type: object, required: [name], properties: {name: *text, exitCode: {type: integer, nullable: true}, reason: *text, message: *text, restarts: *whole}}
        events: {type: array, items: {type: object, required: [object, reason, message], properties: {object: *text, reason: *text, message: *text, count: *whole}}}
    Manifests:
      type: object
      required: [items]
      properties: {items: {type: array, items: {type: object, required: [kind, name, yaml], properties: {kind: *text, name: *text, yaml: *text}}}}
    Acted: {type: object, required: [action, target], properties: {action: *text, target: *text, isChanged: {type: boolean, description: "If false, the action says why, and nothing is recorded."}}}
    Actions:
      type: object
      required: [items]
      properties: {items: {type: array, items: {type: object, required: [time, user, action, target], properties: {time: *time, user: *text, action: *text, target: *text}}}}
    Clusters:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items:
            type: object
            required: [name, isConnected, reason, message, version, placed, admitted, pending, quota, accelerators, labels, cost, maintenance, drainDeadline]
            properties:
              name: *text
              isConnected: *flag
              reason: *text
              message: *text
              version: *text
              labels: {type: object, additionalProperties: *text}
              cost: *whole
              maintenance: {type: string, enum: ["", Cordoned, Draining, Forgotten], description: "Draining while it has a deadline, also once no job is left."}
              hasJoined: {type: boolean, description: An agent has had this name.}
              lostSince: *moment
              drainDeadline: *moment
              placed: {type: integer, description: The hub's jobs that run there.}
              starting: {type: integer, description: Those of them in the phase Starting.}
              running: {type: integer, description: Those in the phases Running and Stopping.}
              stranded: {type: integer, description: "Those that wait for it while it is lost, or since another cluster has joined under its name."}
              admitted: {type: integer, description: "All that it has admitted, its own jobs too."}
              pending: {type: integer, description: Its own jobs and the hub's offers that wait there.}
              quota: {type: array, items: {type: object, required: [flavor, resource, total, used], properties: {flavor: *text, resource: *text, total: &amount {type: number}, used: *amount}}}
              accelerators:
                type: array
                description: By flavor, for a worker that follows its nodes.
                items:
                  type: object
                  required: [flavor, resource, total, free, nodes, freeNodes, mostOnOneNode]
                  properties:
                    flavor: *text
                    resource: *text
                    total: *whole
                    free: *whole
                    nodes: *whole
                    freeNodes: {type: integer, description: Those on which all of it is free.}
                    mostOnOneNode: {type: integer, description: The most that is free on one.}
    Nodes:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items:
            type: object
            required: [name, flavor, isUsable, allocatable, free, jobs, otherPods, heldFor]
            properties:
              name: *text
              flavor: *text
              isUsable: {type: boolean, description: "It is ready, and neither cordoned nor avoided."}
              allocatable: &figures {type: object, additionalProperties: *amount}
              free: *figures
              jobs: &tenants {type: array, items: {type: object, required: [namespace, name, pods], properties: {namespace: *text, name: *text, pods: *whole}}}
              otherPods: {type: integer, description: "Those of no queued job, apart from DaemonSets'."}
              heldFor: *tenants
    Queues:
      type: object
      required: [items]
      properties:
        accelerators:
          type: array
          description: If asked for. By flavor, on each cluster that takes jobs from these queues now.
          items:
            type: object
            required: [cluster, flavor, resource, total, free, queues]
            properties:
              cluster: {type: string, description: Empty for the manager.}
              flavor: *text
              resource: *text
              total: *whole
              free: *whole
              nodes: {type: integer, description: For a cluster that follows its nodes.}
              freeNodes: {type: integer, description: Those on which all of it is free.}
              queues: {type: array, items: *text, description: The ClusterQueues that lead there.}
        items:
          type: array
          items:
            type: object
            description: A cohort's figures cover all beneath it. The fields from isActive on are a ClusterQueue's.
            required: [name, kind, parent, pending, reserving, admitted, quota]
            properties:
              name: *text
              kind: {type: string, enum: [ClusterQueue, Cohort]}
              parent: {type: string, description: A cohort's name; empty for a root.}
              pending: *whole
              reserving: {type: integer, description: "Those that hold quota, admitted or not."}
              admitted: *whole
              weightedShare: *whole
              quota:
                type: array
                items:
                  type: object
                  required: [flavor, resource, nominal, used, borrowed, lent]
                  properties:
                    flavor: *text
                    resource: *text
                    nominal: *amount
                    used: {type: number, description: With what is borrowed.}
                    borrowed: *amount
                    lent: {type: number, description: "Quota is pooled, so what others borrow is spread over the lenders by what each leaves idle."}
                    borrowingLimit: *amount
                    lendingLimit: *amount
              isActive: *flag
              reason: *text
              message: *text
              stopPolicy: *policy
              strategy: *text
              isFederated: *flag
              localQueues: {type: array, items: {type: object, required: [namespace, name], properties: {namespace: *text, name: *text}}}
    Usage:
      type: object
      required: [since, until, recordsBegin, isExact, mayListNothing, currency, warnings, by, items]
      properties:
        recordsBegin: *time
        isExact: {type: boolean, description: "False if the period cuts through a day of which only sums are left, or has jobs on a worker that cannot be reached."}
        mayListNothing: {type: boolean, description: "True if the caller may list the jobs of no namespace that has a queue."}
        currency: {type: string, description: "Empty if the period had no prices, or prices in several currencies."}
        warnings: {type: array, items: *text}
        since: *time
        until: *time
        by: {type: array, items: *text}
        items:
          type: array
          items:
            type: object
            required: [resource, hours, lostHours, runningHours, unit, unitSize]
            properties:
              queue: *text
              namespace: *text
              user: *text
              cluster: *text
              flavor: *text
              resource: *text
              hours: {type: number, description: Whole units times hours.}
              lostHours: {type: number, description: The part that was in attempts which were preempted.}
              runningHours: {type: number, description: "The part in which the pods ran, rather than waited to."}
              unit: {type: string, description: "What people count it in, such as GiB-hours."}
              unitSize: {type: number, description: The hours are divided by this to be in that unit.}
              cost: {type: number, description: Absent if none of it had a price.}
    Budgets:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items:
            type: object
            required: [name, clusterQueue, namespace, user, unit, size, spent, percent, start, end, state, whenSpent, message]
            properties:
              name: *text
              clusterQueue: *text
              namespace: *text
              user: *text
              unit: *text
              size: {type: number}
              spent: {type: number}
              percent: *whole
              start: *time
              end: *time
              state: {type: string, enum: [Open, NearlySpent, Spent, Inactive]}
              whenSpent: {type: string, enum: [Wait, RunLast]}
              message: *text
    Prices:
      type: object
      required: [currency, items]
      properties:
        currency: *text
        items:
          type: array
          items:
            type: object
            required: [resource, flavor, cluster, perHour, unit]
            properties: {resource: *text, flavor: *text, cluster: *text, perHour: {type: number}, unit: *text}
    Priorities:
      type: object
      required: [maySetNumbers, items]
      properties:
        maySetNumbers: {type: boolean, description: "The caller may give a job any number, without a class."}
        items:
          type: array
          items:
            type: object
            required: [name, value, description, isAllowed]
            properties: {name: *text, value: *whole, description: *text, isAllowed: {type: boolean}}
    Trends:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items:
            type: object
            required: [time, pending, running, waitSeconds, use]
            properties:
              time: *time
              pending: {type: integer, description: The jobs in the phases Pending and Reserved.}
              running: {type: integer, description: Those in the phases Running and Stopping.}
              waitSeconds: {type: number, nullable: true, description: The mean wait of the jobs that started since the sample before.}
              use: {type: object, additionalProperties: *amount, description: "By resource: the share of all nominal quota that running jobs hold."}
    Findings:
      type: object
      required: [items]
      properties: {items: {type: array, items: {type: object, required: [severity, subject, text, fix], properties: {severity: {type: string, enum: [ok, warning, error]}, subject: *text, text: *text, fix: *text, cause: {type: string, description: The same for findings that differ only in their subject and its details.}}}}}
    Invitation:
      type: object
      required: [cluster, token, expiresAt, address, command]
      properties: {cluster: *text, token: *text, warning: {type: string, description: Empty unless the name is in use.}, expiresAt: *time, address: *text, command: {type: string, description: The helm command to run on the worker.}}
