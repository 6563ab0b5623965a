#include <fmt/format.h>

#include <functional>
#include <span>

#include "common/api/names.h"
#include "hub/cli/access/access_commands.h"
#include "hub/cli/access/login_commands.h"
#include "hub/cli/billing/billing_commands.h"
#include "hub/cli/calendar_commands.h"
#include "hub/cli/commands.h"
#include "hub/cli/completion.h"
#include "hub/cli/demo.h"
#include "hub/cli/display.h"
#include "hub/cli/fleet_commands.h"
#include "hub/cli/inspect.h"
#include "hub/cli/job_commands.h"
#include "hub/cli/many_jobs.h"
#include "hub/cli/pods/pod_commands.h"
#include "hub/cli/pods/run.h"
#include "hub/cli/store_commands.h"
#include "hub/cli/uninstall.h"
#include "hub/cli/watchdog.h"
#include "hub/simulate/simulate.h"

namespace berth::cli {
namespace {

/// Everything that the command line can set.
struct Arguments {
  Connection connection;
  /// Its namespace is empty unless one is given.
  View view;
  Selection selection;
  std::string job;
  std::vector<std::string> jobs;
  JobFilter filter;
  LogOptions log;
  PodOptions pod;
  /// What follows `--`.
  std::vector<std::string> command;
  std::vector<std::string> ports;
  Recipe recipe;
  bool is_dry_run = false;
  UsageQuery usage;
  std::string queue_of_priorities;
  std::string priority;
  std::string goal = "finished";
  Duration timeout{};
  std::string snapshot_output = "yaml";
  std::string cluster;
  std::string deadline;
  MaintenanceWindow window;
  std::string snapshot_since;
  std::string node;
  bool is_for_restored = false;
  Duration ttl = std::chrono::hours(1);
  std::string token_output = "command";
  bool follows_nodes = false;
  bool is_finishing = false;
  UninstallOptions uninstallation;
  kube::ApiServiceSettings watched;
  std::string shell = "bash";
  simulate::Options simulation;
  InspectOptions inspection;
  DemoOptions demo;
  RestoreOptions backup;
  AccessOptions access;
  std::string from;
  std::string to;
};

int exit_code(const Outcome<>& outcome) {
  if (outcome) return 0;
  if (!outcome.error().message.empty()) fmt::print(stderr, "berthctl: {}\n", printable(outcome.error().message, "\n"));
  return std::to_underlying(outcome.error().code);
}

/// Where the `--` is after which a command for a pod follows, or else `count`. Absent for a subcommand that takes none.
/// The parser must not see that command, as it would take a word such as `[a,b]` for a list.
std::optional<int> end_of_own_words(int count, char** words) {
  int at = 1;
  // Each flag that may come before the subcommand has a value.
  for (std::string_view word; at < count && (word = words[at]).starts_with('-');)
    at += word.size() == 2 || (word.starts_with("--") && !word.contains('=')) ? 2 : 1;
  const std::string_view subcommand = at < count ? words[at] : "";
  if (subcommand != "exec" && subcommand != "run") return std::nullopt;
  return static_cast<int>(std::find(words + at, words + count, std::string_view("--")) - words);
}

class Commands {
 public:
  Commands() {
    given_.connection.declare(root_);
    root_.add("-n,--namespace", "NAMESPACE", given_.view.namespace_,
              "Else that of the login or the kubeconfig by which the hub was found, else default");
    declare_run();
    declare_job_commands();
    declare_pod_commands();
    declare_fleet_commands();
    declare_cluster_commands();
    declare_object_commands();
    declare_store_commands();
    declare_login_commands();
    declare_role_commands();
    declare_token_commands();
    declare_local_commands();
  }

  int run(int count, char** words) {
    const std::optional<int> end = end_of_own_words(count, words);
    const int own = end.value_or(count);
    if (own < count) given_.command.assign(words + own + 1, words + count);
    if (const std::optional<int> code = command_line_.parse(own, words)) {
      if (*code != 0 && end == count) fmt::print(stderr, "A command for the pod goes last, after `--`.\n");
      return *code;
    }
    for (const Command& command : commands_) {
      if (command.flags.is_chosen()) return command.run();
    }
    return 1;
  }

  /// Prints what the last word could become.
  void complete(const std::vector<std::string>& words) {
    if (words.empty()) return;
    const runtime::Completion completion = command_line_.complete(words);
    std::vector<std::string> candidates = completion.candidates;
    if (completion.placeholder == "JOB") {
      std::ignore = with_hub([&](HubClient& hub) {
        candidates = job_names(hub, given_.view, words.back());
        return Outcome<>();
      });
    }
    for (const std::string& candidate : candidates) {
      if (candidate.starts_with(words.back())) fmt::print("{}\n", candidate);
    }
  }

 private:
  struct Command {
    runtime::Flags flags;
    std::function<int()> run;
  };
  using Action = std::function<Outcome<>(HubClient&)>;

  Outcome<> with_hub(const Action& action) {
    std::string& namespace_ = given_.view.namespace_;
    if (!namespace_.empty() && !api::is_dns_label(namespace_))
      return fail_with(Exit::usage, fmt::format("--namespace: \"{}\" is no namespace's name", namespace_));
    system::EventLoop loop;
    Outcome<HubClient> hub = HubClient::connect(loop, given_.connection);
    if (!hub) return std::unexpected(hub.error());
    has_own_namespace_ = !namespace_.empty();
    if (namespace_.empty()) namespace_ = hub->usual_namespace();
    given_.selection.namespace_ = namespace_;
    given_.selection.is_in_all_namespaces = given_.view.is_in_all_namespaces;
    return action(*hub);
  }

  runtime::Flags add_local(const std::string& name, const std::string& help, std::function<int()> run) {
    return commands_.emplace_back(root_.subcommand(name, help), std::move(run)).flags;
  }

  runtime::Flags add(const std::string& name, const std::string& help, Action action) {
    return add_local(name, help, [this, action = std::move(action)] { return exit_code(with_hub(action)); });
  }

  /// These have one exit code for every failure.
  runtime::Flags add_plain(const std::string& name, const std::string& help,
                           std::function<Result<>(HubClient&)> action) {
    return add_local(name, help, [this, action = std::move(action)] {
      return exit_code(with_hub([&](HubClient& hub) { return outcome_of(action(hub)); })) == 0 ? 0 : 1;
    });
  }

  runtime::Flags with_output(runtime::Flags flags, const std::string& more = "wide") {
    flags.add_choice("-o,--output", {"table", more, "json", "yaml"}, given_.view.output, "The form of the output");
    return flags;
  }

  runtime::Flags watchable(runtime::Flags flags) {
    flags.add("-w,--watch", given_.view.is_watching, "Go on, and print what changes");
    return with_output(flags);
  }

  runtime::Flags with_filter(runtime::Flags flags) {
    flags.add("-l,--selector", "SELECTOR", given_.filter.selector, "The jobs with these labels, as for kubectl");
    flags.add("--user", "NAME", given_.filter.user, "The jobs of this submitter; `me` is you");
    flags.add("--queue", "NAME", given_.filter.queue, "The jobs of this LocalQueue");
    return flags;
  }

  static Outcome<> chosen_twice() {
    return fail_with(Exit::usage, "choose the jobs either by name or by -l, --user and --queue");
  }

  Outcome<> act(HubClient& hub, const std::string& action) const {
    if (!given_.filter.is_given()) return act_on(hub, given_.view, given_.jobs, action);
    return given_.jobs.empty() ? act_on_many(hub, given_.view, given_.filter, action) : chosen_twice();
  }

  Result<> delete_chosen(HubClient& hub) const {
    const std::vector<std::string>& words = given_.selection.words;
    const bool is_of_batch_jobs = words.size() == 1 && kind_named(words.front()) == &api::kinds::job;
    if (!given_.selection.files.empty() || (!words.empty() && !is_of_batch_jobs))
      return fail("-l, --user and --queue choose jobs, so give no name or file, and no kind but `jobs`");
    const Outcome<> deleted = delete_many(hub, given_.view, given_.filter, is_of_batch_jobs ? "Job" : "");
    return deleted ? Result<>() : fail(deleted.error().message);
  }

  /// For what is shown for the whole fleet unless a namespace is given.
  const View& widest_view() {
    given_.view.is_in_all_namespaces |= !has_own_namespace_;
    return given_.view;
  }

  void declare_job_commands() {
    Arguments& given = given_;
    const View& view = given.view;
    const std::string job_help = "A job's name, KIND/NAME, or a Workload's name";
    runtime::Flags flags = watchable(add("jobs", "List jobs of every kind, wherever they run",
                                         [&](HubClient& hub) { return list_jobs(hub, view, given.filter); }));
    flags.add("-A,--all-namespaces", given.view.is_in_all_namespaces, "Every namespace that you may see");
    with_filter(flags);
    flags.add("--cluster-queue", "NAME", given.filter.cluster_queue, "Only those of this ClusterQueue");
    flags.add("--cluster", "NAME", given.filter.cluster, "Only those that run or ran there");
    flags.add("--phase", "PHASE[,PHASE]", given.filter.phases,
              "Pending, Reserved, Starting, Running, Stopping, Inactive, Succeeded or Failed");
    flags.add("--search", "WORDS", given.filter.search, "Only those with these in a name");
    flags.add_choice("--sort",
                     {"created", "started", "priority", "pods", "phase", "name", "namespace", "queue", "clusterQueue",
                      "cluster", "user"},
                     given.filter.sort, "The order");

    watchable(add("why", "Say why a job waits", [&](HubClient& hub) {
      return why(hub, view, given.job);
    })).add("job", "JOB", given.job, job_help);
    watchable(add("describe", "Show a job's attempts and how they ended", [&](HubClient& hub) {
      return describe_job(hub, view, given.job);
    })).add("job", "JOB", given.job, job_help);

    flags = add("logs", "Print a job's logs, or the lines kept of its last attempt",
                [&](HubClient& hub) { return logs(hub, view, given.job, given.log); });
    flags.add("job", "JOB", given.job, job_help);
    flags.add("-f,--follow", given.log.follows, "Go on until the attempt ends");
    flags.add("--tail", "LINES", given.log.last_lines, "Only the last lines of each container");
    flags.add("--pod", "NAME", given.log.pod, "Only this pod, by its name, rank or hostname");
    flags.add("-c,--container", "NAME", given.log.container, "Only this container");
    flags.add("--attempt", "NUMBER", given.log.attempt, "The lines kept of that attempt");
    flags.add("--raw", given.log.is_raw, "Pass control characters on, such as those of colours");

    flags = add("stop", "Stop jobs and keep them out of their queue", [&](HubClient& hub) { return act(hub, "stop"); });
    with_filter(with_output(flags)).add("jobs", "JOB", given.jobs, job_help);
    flags = add("resume", "Put stopped jobs back in their queue", [&](HubClient& hub) -> Outcome<> {
      if (!given.is_for_restored) return act(hub, "resume");
      if (given.filter.is_given())
        return fail_with(Exit::usage, "--restored means all that are held, and takes no filter");
      return resume_restored(hub, view, given.jobs);
    });
    with_filter(with_output(flags)).add("jobs", "JOB", given.jobs, job_help);
    flags.add("--restored", given.is_for_restored, "All jobs that are held since a restore, in every namespace");

    flags = add("priority", "Change the priority of a job, or of many", [&](HubClient& hub) {
      if (!given.filter.is_given()) return set_priority(hub, view, given.job, given.priority);
      // Without a job, the first word is the priority.
      return given.priority.empty() ? set_priority_of_many(hub, view, given.filter, given.job) : chosen_twice();
    });
    with_filter(with_output(flags)).add("job", "JOB", given.job, job_help);
    flags.add("priority", "CLASS|NUMBER", given.priority, "A WorkloadPriorityClass, or for an admin any number");

    flags = add("wait", "Wait for jobs to finish or start", [&](HubClient& hub) {
      if (!given.filter.is_given()) return wait_for_jobs(hub, view, given.jobs, given.goal, given.timeout);
      return given.jobs.empty() ? wait_for_many(hub, view, given.filter, given.goal, given.timeout) : chosen_twice();
    });
    with_filter(with_output(flags)).add("jobs", "JOB", given.jobs, job_help);
    flags.add_choice("--for", {"finished", "started"}, given.goal, "What to wait for");
    flags.add_deadline("--timeout", given.timeout, "When to give up; else never");
  }

  Outcome<> run_recipe() {
    Recipe& recipe = given_.recipe;
    recipe.command = given_.command;
    recipe.is_interactive = given_.pod.has_input || given_.pod.has_terminal;
    if (given_.is_dry_run && recipe.gpu_model.empty()) return print_job(nullptr, given_.view, recipe);
    return with_hub([&](HubClient& hub) {
      return given_.is_dry_run ? print_job(&hub, given_.view, recipe) : run_job(hub, given_.view, recipe, given_.pod);
    });
  }

  void declare_run() {
    Recipe& recipe = given_.recipe;
    runtime::Flags flags = add_local("run", "Submit a job without YAML: run NAME --image IMAGE -- COMMAND",
                                     [this] { return exit_code(run_recipe()); });
    flags.add("name", "NAME", recipe.name, "The Job's name");
    flags.add("--image", "IMAGE", recipe.image, "Required");
    flags.add("--nodes", "COUNT", recipe.nodes, "How many pods run the command together");
    flags.add("--gpus", "COUNT", recipe.gpus, "For each pod");
    flags.add("--gpu-model", "MODEL", recipe.gpu_model, "Such as h100; else any");
    flags.add("--gpu-resource", "NAME", recipe.gpu_resource, "What the nodes call a GPU");
    flags.add("--cpus", "AMOUNT", recipe.cpus, "For each pod");
    flags.add("--memory", "AMOUNT", recipe.memory, "For each pod, such as 64Gi");
    flags.add("--time", "WHEN", recipe.time, "The run limit, such as 12h or 12:00:00; else the queue's");
    flags.add("--queue", "NAME", recipe.queue, "The LocalQueue");
    flags.add("--priority", "CLASS", recipe.priority_class, "A WorkloadPriorityClass");
    flags.add("--after", "JOBS", recipe.after, R"(Wait for them to succeed, or as in "ended: sweep=lr"; repeatable)");
    flags.add("--same-cluster-as", "JOB", recipe.same_cluster_as, "Run where that job has run");
    flags.add("--cheapest", recipe.prefers_cheapest, "Of the clusters with room, take the one where it costs least");
    flags.add("-e,--env", "KEY=VALUE", recipe.variables, "A variable (repeatable)");
    flags.add("-l,--label", "KEY=VALUE", recipe.labels, "A label of the Job (repeatable)");
    flags.add("-i,--stdin", given_.pod.has_input, "Wait, attach to the command, and delete the job when it ends");
    flags.add("-t,--tty", given_.pod.has_terminal, "Likewise, with this terminal");
    flags.add("--dry-run", given_.is_dry_run, "Only print the Job");
    flags.add_choice("-o,--output", {"table", "json", "yaml"}, given_.view.output, "The form of the output");
  }

  void declare_pod_commands() {
    Arguments& given = given_;
    const std::string job_help = "A job's name, KIND/NAME, or a Workload's name";
    const std::string pod_help = "Its name, rank or hostname; else the first that runs";
    const std::string container_help = "Else the pod's default, or its first";
    runtime::Flags flags = add("exec", "Run a command in a job's pod: exec [-it] JOB -- COMMAND", [&](HubClient& hub) {
      return exec(hub, given.view, given.job, given.command, given.pod);
    });
    flags.add("job", "JOB", given.job, job_help);
    flags.add("-i,--stdin", given.pod.has_input, "Pass standard input on");
    flags.add("-t,--tty", given.pod.has_terminal, "Give the command this terminal");
    flags.add("--pod", "NAME", given.pod.pod, pod_help);
    flags.add("-c,--container", "NAME", given.pod.container, container_help);
    flags.add("--no-shell", given.pod.lacks_shell, "For an image without sh; signals then do not reach the command");

    flags = add("port-forward", "Lead local ports to those of a job's pod",
                [&](HubClient& hub) { return forward_ports(hub, given.view, given.job, given.ports, given.pod); });
    flags.add("job", "JOB", given.job, job_help);
    flags.add("ports", "[LOCAL:]PORT", given.ports, "With :PORT, the local one is any that is free");
    flags.add("--pod", "NAME", given.pod.pod, pod_help);
    flags.add("--address", "HOST", given.pod.address, "Where to listen");

    flags = add("cp", "Copy a file or folder to or from a job's pod",
                [&](HubClient& hub) { return copy(hub, given.view, given.from, given.to, given.pod); });
    flags.add("from", "[JOB:]PATH", given.from, "The file or folder");
    flags.add("to", "[JOB:]PATH", given.to, "Its new name, or a folder to put it in");
    flags.add("--pod", "NAME", given.pod.pod, pod_help);
    flags.add("-c,--container", "NAME", given.pod.container, container_help);
  }

  void declare_fleet_commands() {
    Arguments& given = given_;
    const std::string all_help = "The default, unless a namespace is given";
    watchable(add("clusters", "Show the workers' health, quota, use and backlog",
                  [&](HubClient& hub) { return show_clusters(hub, given.view); }));
    watchable(add("nodes", "Show a worker's nodes, with what is free and who is where", [&](HubClient& hub) {
      return show_nodes(hub, given.view, given.cluster);
    })).add("cluster", "CLUSTER", given.cluster, "The name of its MultiKueueCluster");
    watchable(add("calendar", "Show what runs, is planned and is reserved on each cluster", [&](HubClient& hub) {
      return show_calendar(hub, given.view, given.cluster);
    })).add("cluster", "CLUSTER", given.cluster, "Only this one");
    watchable(add("queues", "Show the cohort trees with their quota, use and backlog", [&](HubClient& hub) {
      return show_queues(hub, widest_view());
    })).add("-A,--all-namespaces", given.view.is_in_all_namespaces, all_help);

    runtime::Flags flags = with_output(add("usage", "Sum up resource-hours and what they cost",
                                           [&](HubClient& hub) { return show_usage(hub, widest_view(), given.usage); }),
                                       "csv");
    flags.add("-A,--all-namespaces", given.view.is_in_all_namespaces, all_help);
    flags.add("--since", "WHEN", given.usage.since, "A time, a date, or how long ago, such as 90m; else 7d");
    flags.add("--until", "WHEN", given.usage.until, "Likewise; else now");
    flags.add("--by", "NAME[,NAME]", given.usage.by, "Some of queue, namespace, user, cluster and flavor");
    flags.add("--month", "MONTH", given.usage.month, "Such as 2026-12, or last, in place of --since and --until");
    flags.add("--time-zone", "ZONE", given.usage.time_zone,
              "Of the month and of dates, such as Europe/Berlin; else UTC");
    watchable(add("budgets", "Show the budgets and how much of each is spent", [&](HubClient& hub) {
      return show_budgets(hub, widest_view());
    })).add("-A,--all-namespaces", given.view.is_in_all_namespaces, all_help);
    with_output(add("prices", "Show what an hour of each resource costs",
                    [&](HubClient& hub) { return show_prices(hub, widest_view()); }));
    with_output(add("priorities", "Show the priority classes, and which you may use", [&](HubClient& hub) {
      return show_priorities(hub, given.view, given.queue_of_priorities);
    })).add("--queue", "QUEUE", given.queue_of_priorities, "A LocalQueue; else the default one");

    flags = add("snapshot", "Write the live state as input for simulate",
                [&](HubClient& hub) { return snapshot(hub, {.output = given.snapshot_output}, given.snapshot_since); });
    flags.add("--since", "WHEN", given.snapshot_since,
              "With the workers, and the jobs since then, such as 7d or a date");
    flags.add_choice("-o,--output", {"yaml", "json"}, given.snapshot_output, "The form of the output");
    with_output(add_local("doctor", "Check an installation, and name each fix", [&] {
      system::EventLoop loop;
      return exit_code(doctor(loop, given.connection, given.view));
    }));

    const std::string cluster_help = "The name of its MultiKueueCluster";
    for (const auto& [action, help] : {std::pair("cordon", "Send a cluster no more jobs"),
                                       {"uncordon", "Undo cordon, drain and forget"},
                                       {"forget", "Give a lost cluster up, and move its jobs at once"}}) {
      add(action, help, [&given, action](HubClient& hub) {
        return maintain(hub, given.cluster, action);
      }).add("cluster", "CLUSTER", given.cluster, cluster_help);
    }
    flags = add("clear-node", "Use a node again that is avoided for its failures",
                [&](HubClient& hub) { return clear_node(hub, given.cluster, given.node); });
    flags.add("cluster", "CLUSTER", given.cluster, cluster_help);
    flags.add("node", "NODE", given.node, "As doctor names it");
    flags = add("drain", "Empty a cluster of the hub's jobs, now or for a maintenance window",
                [&](HubClient& hub) -> Outcome<> {
                  if (!given.window.is_given()) return drain(hub, given.cluster, given.deadline);
                  if (!given.deadline.empty())
                    return fail_with(Exit::usage, "--deadline cannot go with --at, --for or --node");
                  return plan_maintenance(hub, given.cluster, given.window);
                });
    flags.add("--at", "WHEN", given.window.start,
              "When the window begins, such as \"2027-03-02 08:00\" or 4d; else now");
    flags.add("--for", "WHEN", given.window.length, "How long it lasts, such as 4h, or when it ends");
    flags.add("--node", "NAME", given.window.nodes, "Only this node (repeatable)");
    flags.add("cluster", "CLUSTER", given.cluster, cluster_help);
    flags.add("--deadline", "WHEN", given.deadline,
              "Move the jobs that are left after this time, such as 2h or 0s; else none");

    flags = add_plain("join-token", "Print the helm command that makes a cluster a worker", [&](HubClient& hub) {
      return join_token(hub, given.cluster, given.ttl, given.token_output, given.follows_nodes);
    });
    flags.add("cluster", "CLUSTER", given.cluster, "The name of its MultiKueueCluster, which is created if need be");
    flags.add("--follow-nodes", given.follows_nodes,
              "Have the agent make the worker's queues, with its nodes as their quota");
    flags.add_deadline("--ttl", given.ttl, "How long the token may be used, once");
    flags.add_choice("-o,--output", {"command", "token", "json"}, given.token_output, "What to print");

    add_plain("rotate-ca", "Replace the hub's certificate authority without downtime", [&](HubClient& hub) {
      return rotate_ca(hub, given.is_finishing);
    }).add("--finish", given.is_finishing, "Stop trusting the old one");
  }

  /// These need no hub, and work on a worker too.
  void declare_cluster_commands() {
    Arguments& given = given_;
    const auto on_cluster = [&given](Action action) {
      return [&given, action = std::move(action)] {
        system::EventLoop loop;
        Outcome<HubClient> cluster = HubClient::connect_to_cluster(loop, given.connection);
        return exit_code(cluster ? action(*cluster) : without_value(cluster));
      };
    };
    runtime::Flags flags =
        add_local("uninstall", "List the finalizers and gates that removing Berth would leave on this cluster",
                  on_cluster([&](HubClient& cluster) {
                    given.uninstallation.context = given.connection.context;
                    return uninstall(cluster, given.uninstallation);
                  }));
    flags.add("--yes", given.uninstallation.is_confirmed, "Stop Berth, and remove them");
    flags.add("--force", given.uninstallation.is_forced, "Even while jobs run, or Kueue is installed");

    flags = add_local(
        "watchdog", "Withdraw APIServices that have stopped answering; the charts run this",
        on_cluster([&](HubClient& cluster) { return watch_over(cluster, given.watched, given.view.namespace_); }));
    flags.add("--service", "NAME", given.watched.service, "The Service, in --namespace, that they lead to");
    flags.add("--api-service", "NAME", given.watched.names, "An APIService (repeatable)");
  }

  void declare_object_commands() {
    View& view = given_.view;
    Selection& selection = given_.selection;
    const std::string files_help = "A file, a folder, or - for standard input (repeatable)";
    add_plain("apply", "Create or update objects from manifests", [&](HubClient& hub) {
      return apply_files(hub, selection);
    }).add("-f,--filename", "PATH", selection.files, files_help);

    runtime::Flags flags = add_plain("get", "Show objects", [&](HubClient& hub) {
      return view.is_watching ? watch(hub, selection, view.output) : get(hub, selection, view.output);
    });
    flags.add("objects", "KIND[,KIND] [NAME]", selection.words, "Kinds and names, or KIND/NAME");
    flags.add("-A,--all-namespaces", view.is_in_all_namespaces, "List every namespace");
    flags.add("-l,--selector", "SELECTOR", selection.label_selector, "Only objects with these labels");
    flags.add("-w,--watch", view.is_watching, "Go on, and print each object again when it changes");
    flags.add_choice("-o,--output", {"table", "wide", "name", "json", "yaml"}, view.output, "The form of the output");

    flags = with_filter(add_plain("delete", "Delete objects, or many jobs", [&](HubClient& hub) {
      return given_.filter.is_given() ? delete_chosen(hub) : remove(hub, selection);
    }));
    flags.add("objects", "KIND NAME", selection.words, "A kind and names, or KIND/NAME");
    flags.add("-f,--filename", "PATH", selection.files, files_help);
  }

  void declare_store_commands() {
    Arguments& given = given_;
    add("backup", "Write the running hub's database and CA to a file", [&](HubClient& hub) {
      return back_up(hub, given.backup.file);
    }).add("file", "FILE", given.backup.file, "The file to write; - is standard output");

    runtime::Flags flags = add("restore", "Replace the running hub's database and CA with a backup's",
                               [&](HubClient& hub) { return restore(hub, given.backup); });
    flags.add("file", "FILE", given.backup.file, "The backup; - is standard input");
    flags.add("--yes", given.backup.is_confirmed, "Agree to lose what the hub has stored since");
    flags.add("--keep-ca", given.backup.keeps_authority, "Leave the CA as it is, as after a rotation");

    flags = add_local("move-store", "Copy a stopped hub's database between SQLite and PostgreSQL",
                      [&] { return exit_code(move_store(given.from, given.to)); });
    flags.add("--from", "DIR|URL", given.from, "A hub's data folder, or a postgresql:// URL");
    flags.add("--to", "DIR|URL", given.to, "Likewise; it must be empty");
  }

  void declare_login_commands() {
    Arguments& given = given_;
    add_local("login", "Sign in to a hub with your company's account",
              [&] { return exit_code(log_in(given.connection, given.view.namespace_)); });
    add_local("logout", "End this terminal's session", [&] {
      if (given.access.user.empty()) return exit_code(log_out(given.connection));
      return exit_code(with_hub([&](HubClient& hub) { return sign_user_out(hub, given.access.user); }));
    }).add("--user", "NAME", given.access.user, "For an admin: end every session of this user instead");
    with_output(
        add("whoami", "Show whom the hub takes you for", [&](HubClient& hub) { return whoami(hub, given.view); }));
  }

  /// One of a group of commands about roles or tokens. It gets only a namespace that has been named.
  runtime::Flags add_access(runtime::Flags group, const std::string& name, const std::string& help,
                            Outcome<> (*action)(HubClient&, const View&, const AccessOptions&)) {
    auto run = [this, action, view = &given_.view] {
      return exit_code(with_hub([&, given = *view](HubClient& hub) { return action(hub, given, given_.access); }));
    };
    runtime::Flags flags = commands_.emplace_back(group.subcommand(name, help), run).flags;
    flags.add("-A,--all-namespaces", given_.view.is_in_all_namespaces, "In every namespace, and the fleet as a whole");
    return with_output(flags);
  }

  void declare_role_commands() {
    AccessOptions& access = given_.access;
    const runtime::Flags group = root_.subcommand("role", "Manage who may do what on an embedded hub");
    add_access(group, "list", "Show your roles, and those that you manage", list_roles);
    for (runtime::Flags flags : {add_access(group, "grant", "Give a role to a user or a group", grant_role),
                                 add_access(group, "revoke", "Take a role away", revoke_role)}) {
      flags.add("role", "ROLE", access.role, "admin, user or viewer");
      flags.add("--user", "NAME", access.user, "As whoami shows it, with its prefix");
      flags.add("--group", "NAME", access.group, "Likewise");
    }
  }

  void declare_token_commands() {
    AccessOptions& access = given_.access;
    const runtime::Flags group = root_.subcommand("token", "Manage an embedded hub's tokens for automation");
    add_access(group, "list", "Show the tokens that you manage", list_tokens);
    runtime::Flags flags =
        add_access(group, "create", "Print a new token, which is shown only this once", create_token);
    flags.add("name", "NAME", access.name, "Unique in its namespace");
    flags.add("--role", "ROLE", access.role, "admin, user or viewer");
    flags.add_deadline("--ttl", access.ttl, "How long it lasts, up to a year");
    add_access(group, "revoke", "End a token, and its open streams", revoke_token)
        .add("name", "NAME", access.name, "As list shows it");
  }

  void declare_local_commands() {
    Arguments& given = given_;
    runtime::Flags flags = add_local("simulate", "Play manifests through a hub and its workers on a virtual clock",
                                     [&] { return simulate::run(given.simulation); });
    flags.add("files", "FILE", given.simulation.files, "A scenario, or files of manifests; - is standard input");
    flags.add_choice("-o,--output", {"table", "json"}, given.simulation.output, "The form of the output");
    flags.add("--config", "FILE", given.simulation.config_file, "A Configuration, in place of one in the files");
    flags.add("--attempts", given.simulation.shows_attempts, "List when and on which nodes each job ran");
    flags.add("--compare", "FILE", given.simulation.changes,
              "Play them again with these manifests, and show both results");
    flags.add("--plot", given.simulation.shows_plot, "Draw the figures");

    flags = add_local("inspect", "Show what manifests will be charged, or why they are refused, without a hub", [&] {
      return run_inspect(given.inspection, given.view.namespace_.empty() ? "default" : given.view.namespace_);
    });
    flags.add("files", "FILE", given.inspection.files, "Files of manifests; - is standard input");
    flags.add_choice("-o,--output", {"table", "json"}, given.inspection.output, "The form of the output");
    flags.add("--config", "FILE", given.inspection.config_file, "A Configuration, in place of one in the files");

    flags = add_local("demo", "Run a batch of Jobs through a hub and three workers on this machine",
                      [&] { return exit_code(outcome_of(demo(given.demo))); });
    flags.add("--keep", given.demo.keeps_running, "Leave the fleet up until Ctrl-C");
    flags.add("--examples", "DIR", given.demo.examples, "The folder of manager.yaml, worker.yaml and jobs.yaml");

    add_local("completion", "Print the script that has a shell complete commands and job names", [&] {
      emit(completion_script(given.shell));
      return 0;
    }).add_choice("shell", {"bash", "zsh", "fish"}, given.shell, "The shell");
  }

  Arguments given_;
  bool has_own_namespace_ = false;
  runtime::CommandLine command_line_{"berthctl",
                                     "Works with a Berth hub. Under the name kubectl-berth it is `kubectl berth`."};
  runtime::Flags root_ = command_line_.flags();
  std::vector<Command> commands_;
};

}  // namespace
}  // namespace berth::cli

int main(int count, char** words) {
  berth::cli::Commands commands;
  const std::vector<std::string> all(words, words + count);
  // kubectl completes a plugin's words through a program of this name, and takes the last line as "no file names".
  const bool is_for_kubectl = count > 0 && all[0].ends_with("kubectl_complete-berth");
  if (!is_for_kubectl && (count < 2 || all[1] != "__complete")) return commands.run(count, words);
  commands.complete({all.begin() + (is_for_kubectl ? 1 : 2), all.end()});
  if (is_for_kubectl) fmt::print(":4\n");
  return 0;
}
