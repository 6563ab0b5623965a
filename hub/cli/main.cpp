#include <functional>

#include "common/runtime/program.h"
#include "hub/cli/commands.h"
#include "hub/cli/demo.h"
#include "hub/cli/inspect.h"
#include "hub/simulate/simulate.h"

namespace berth::cli {
namespace {

/// Everything that the command line can set.
struct Arguments {
  Connection connection;
  Selection selection;
  std::string listing = "table";
  std::string cluster;
  Duration ttl = std::chrono::hours(1);
  std::string token_output = "command";
  bool is_finishing = false;
  simulate::Options simulation;
  InspectOptions inspection;
  DemoOptions demo;
};

struct Command {
  runtime::Flags flags;
  std::function<int()> run;
};

int exit_code(const Result<>& outcome) { return runtime::exit_code("berthctl", outcome); }

std::function<int()> with_hub(const Arguments& arguments, std::function<Result<>(HubClient&)> action) {
  return [&arguments, action = std::move(action)] {
    system::EventLoop loop;
    Result<HubClient> hub = HubClient::connect(loop, arguments.connection);
    return exit_code(hub ? action(*hub) : std::unexpected(hub.error()));
  };
}

void declare_hub_commands(runtime::Flags root, Arguments& given, std::vector<Command>& commands) {
  Selection& selection = given.selection;
  const auto subcommand = [&](const std::string& name, const std::string& help, auto action) {
    runtime::Flags flags = root.subcommand(name, help);
    commands.emplace_back(flags, with_hub(given, action));
    return flags;
  };
  root.add("-n,--namespace", "NAMESPACE", selection.namespace_, "For namespaced objects that name none");
  const std::string files_help = "A file, a folder, or - for standard input (repeatable)";

  runtime::Flags flags = subcommand("apply", "Create or update objects from manifests",
                                    [&](HubClient& hub) { return apply_files(hub, selection); });
  flags.add("-f,--filename", "PATH", selection.files, files_help);

  flags = subcommand("get", "Show objects", [&](HubClient& hub) { return get(hub, selection, given.listing); });
  flags.add("objects", "KIND[,KIND] [NAME]", selection.words, "Kinds and names, or KIND/NAME");
  flags.add("-A,--all-namespaces", selection.is_in_all_namespaces, "List every namespace");
  flags.add("-l,--selector", "SELECTOR", selection.label_selector, "Only objects with these labels");
  flags.add_choice("-o,--output", {"table", "wide", "name", "json", "yaml"}, given.listing, "The form of the output");

  flags = subcommand("delete", "Delete objects", [&](HubClient& hub) { return remove(hub, selection); });
  flags.add("objects", "KIND NAME", selection.words, "A kind and names, or KIND/NAME");
  flags.add("-f,--filename", "PATH", selection.files, files_help);

  flags = subcommand("join-token", "Print the helm command that makes a cluster a worker",
                     [&](HubClient& hub) { return join_token(hub, given.cluster, given.ttl, given.token_output); });
  flags.add("cluster", "CLUSTER", given.cluster, "The name of its MultiKueueCluster, which is created if need be");
  flags.add("--ttl", given.ttl, "How long the token may be used, once");
  flags.add_choice("-o,--output", {"command", "token", "json"}, given.token_output, "What to print");

  flags = subcommand("rotate-ca", "Replace the hub's certificate authority without downtime",
                     [&](HubClient& hub) { return rotate_ca(hub, given.is_finishing); });
  flags.add("--finish", given.is_finishing, "Stop trusting the old one");
}

void declare_local_commands(runtime::Flags root, Arguments& given, std::vector<Command>& commands) {
  runtime::Flags flags = root.subcommand("simulate", "Show what the admission engine decides, without a hub");
  commands.emplace_back(flags, [&] { return simulate::run(given.simulation); });
  flags.add("files", "FILE", given.simulation.files, "A scenario, or files of manifests; - is standard input");
  flags.add_choice("-o,--output", {"table", "json"}, given.simulation.output, "The form of the output");
  flags.add("--config", "FILE", given.simulation.config_file, "A Configuration, in place of one in the files");

  flags = root.subcommand("inspect", "Show what manifests will be charged, or why they are refused, without a hub");
  commands.emplace_back(flags, [&] { return run_inspect(given.inspection, given.selection.namespace_); });
  flags.add("files", "FILE", given.inspection.files, "Files of manifests; - is standard input");
  flags.add_choice("-o,--output", {"table", "json"}, given.inspection.output, "The form of the output");
  flags.add("--config", "FILE", given.inspection.config_file, "A Configuration, in place of one in the files");

  flags = root.subcommand("demo", "Run a batch of Jobs through a hub and three workers on this machine");
  commands.emplace_back(flags, [&] { return exit_code(demo(given.demo)); });
  flags.add("--keep", given.demo.keeps_running, "Leave the fleet up until Ctrl-C");
  flags.add("--examples", "DIR", given.demo.examples, "The folder of manager.yaml, worker.yaml and jobs.yaml");
}

}  // namespace
}  // namespace berth::cli

int main(int count, char** words) {
  using namespace berth;
  cli::Arguments given;
  std::vector<cli::Command> commands;
  runtime::CommandLine command_line("berthctl", "Works with a Berth hub.");
  given.connection.declare(command_line.flags());
  declare_hub_commands(command_line.flags(), given, commands);
  declare_local_commands(command_line.flags(), given, commands);
  if (const std::optional<int> code = command_line.parse(count, words)) return *code;
  for (const cli::Command& command : commands) {
    if (command.flags.is_chosen()) return command.run();
  }
  return 1;
}
