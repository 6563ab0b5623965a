#include "worker-agent/server/process_backend.h"

#include <fmt/format.h>

#include <filesystem>

#include "common/api/validation/validation.h"
#include "common/runtime/manifests.h"
#include "common/system/files.h"
#include "worker-agent/process/runner.h"

namespace berth::agent {
namespace {

Result<std::vector<runtime::Manifest>> load_queues(const std::vector<std::string>& paths,
                                                   const api::Configuration& configuration) {
  auto manifests = runtime::load_manifests(paths, "default");
  if (!manifests) return manifests;
  std::vector<std::string> faults;
  for (const runtime::Manifest& manifest : *manifests) {
    const api::Kind* kind = manifest.key.kind;
    if (kind == &api::kinds::job || kind == &api::kinds::workload || manifest.key.name.empty()) {
      faults.push_back(manifest.place() +
                       ": --manifests takes namespaces and queues with fixed names; jobs go to the hub");
    } else if (const api::FieldErrors errors = manifest.faults(configuration); !errors.empty()) {
      faults.push_back(manifest.document.describe(errors));
    }
  }
  if (!faults.empty()) return fail(fmt::format("{}", fmt::join(faults, "\n")));
  return manifests;
}

void apply(runtime::Program& program, storage::EmbeddedHome& home, const runtime::Manifest& manifest) {
  const control::ObjectText current = home.uncommitted().find(manifest.key);
  home.write({.verb = current ? control::Verb::merge_patch : control::Verb::create,
              .key = manifest.key,
              .body = dump(current ? manifest.patch_for(parse_json(*current).value()) : manifest.creation())},
             [&program, place = manifest.place()](const control::WriteResult& result) {
               if (!result.is_ok()) program.give_up({fmt::format("{}: {}", place, result.message)});
             });
}

}  // namespace

ProcessBackend::ProcessBackend() = default;

ProcessBackend::~ProcessBackend() = default;

Result<std::unique_ptr<ProcessBackend>> ProcessBackend::open(runtime::Program& program, const std::string& folder,
                                                             const std::vector<std::string>& manifest_paths) {
  const auto manifests = load_queues(manifest_paths, program.configuration());
  if (!manifests) return std::unexpected(manifests.error());
  if (const Result<> made = system::make_directories(folder); !made) return std::unexpected(made.error());
  std::unique_ptr<ProcessBackend> backend(new ProcessBackend());

  auto committer = storage::Committer::open(program.loop(), folder + "/berth.db");
  if (!committer) return std::unexpected(committer.error());
  backend->committer_ = std::move(*committer);
  // Stands in for the CRDs' defaults.
  const auto with_defaults = [&program](const control::ReviewRequest& request, Json& object) {
    api::apply_defaults(*request.key.kind, object, program.configuration());
    return Result<>();
  };
  auto home = storage::EmbeddedHome::open(program.loop(), *backend->committer_, with_defaults);
  if (!home) return std::unexpected(home.error());
  backend->home_ = std::move(*home);
  for (const runtime::Manifest& manifest : *manifests) apply(program, *backend->home_, manifest);

  Result<system::Tether> tether = system::Tether::create();
  if (!tether) return std::unexpected(tether.error());
  // Processes get the path as their HOME, whatever their working directory.
  std::error_code error;
  const std::string jobs = std::filesystem::absolute(folder + "/jobs", error);
  if (error) return fail(fmt::format("cannot resolve {}: {}", folder, error.message()));
  backend->runner_ = std::make_unique<process::Runner>(program.loop(), *backend->home_, std::move(*tether),
                                                       process::RunnerSettings{jobs});
  program.add_probe("disk", [self = backend.get()] { return self->committer_->fault().value_or(Error()).message; });
  program.add_shutdown_hook([self = backend.get()](system::Task done) { self->runner_->stop(std::move(done)); });
  return backend;
}

}  // namespace berth::agent
