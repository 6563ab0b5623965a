#include "hub/cli/store_commands.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <cstdio>
#include <filesystem>

#include "common/manifest/yaml.h"
#include "common/runtime/joining.h"
#include "common/system/descriptor.h"
#include "common/system/files.h"
#include "storage/archive.h"
#include "storage/location.h"
#include "storage/schema.h"

namespace berth::cli {
namespace {

/// Well below what an API server passes on.
constexpr std::size_t part_bytes = std::size_t{1} << 20;

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

File borrowed(std::FILE* stream) {
  return {stream, [](std::FILE*) { return 0; }};
}

std::unexpected<Error> system_failure(std::string_view verb, const std::string& path) {
  return fail(fmt::format("cannot {} {}: {}", verb, path, std::generic_category().message(errno)));
}

Result<> put_in_place(std::FILE* written, const std::string& draft, const std::string& file) {
  if (::fsync(::fileno(written)) != 0 || std::rename(draft.c_str(), file.c_str()) != 0)
    return system_failure("write", file);
  const system::Descriptor folder(::open(system::resolve_beside(file, ".").c_str(), O_RDONLY | O_CLOEXEC));
  if (folder) ::fsync(folder.get());
  return {};
}

Outcome<> download(HubClient& hub, storage::ArchiveReader& checker, std::FILE* output, const std::string& name) {
  Result<> taken;
  const Outcome<net::Response> end =
      hub.stream({.target = std::string(runtime::backup_path)}, [&](std::string_view line) {
        if (!taken) return;
        if (taken = checker.take(line); !taken) {
          const std::string cause = string_at(parse_json(line).value_or(Json()), {"message"});
          if (!cause.empty()) taken = fail(cause);
        } else if (std::fwrite(std::to_address(line.begin()), 1, line.size(), output) != line.size() ||
                   std::fputc('\n', output) == EOF) {
          taken = system_failure("write", name);
        }
      });
  if (!end) return without_value(end);
  if (taken) taken = checker.finish();
  if (taken && std::fflush(output) != 0) taken = system_failure("write", name);
  return outcome_of(taken);
}

/// A shell or an editor may have saved a backup with a byte order mark, or as UTF-16. `input` then reads the result,
/// which is that backup as it was written.
Result<std::unique_ptr<std::string>> decode_if_marked(File& input, const std::string& name) {
  const int first = std::ungetc(std::fgetc(input.get()), input.get());
  if (first < 0xEF) return nullptr;
  std::string bytes;
  for (std::string part(part_bytes, '\0'); std::feof(input.get()) == 0;) {
    bytes.append(part, 0, std::fread(part.data(), 1, part.size(), input.get()));
    if (std::ferror(input.get()) != 0) return system_failure("read", name);
  }
  Result<std::string> decoded = api::as_utf8(bytes, name);
  if (!decoded) return std::unexpected(decoded.error());
  auto text = std::make_unique<std::string>(std::move(*decoded));
  input = File(::fmemopen(text->data(), text->size(), "r"), std::fclose);
  if (!input) return system_failure("read", name);
  return text;
}

std::string location_of(const std::string& place) { return storage::is_postgres(place) ? place : place + "/berth.db"; }

Result<> copy_store(const std::string& from, const std::string& to) {
  const auto no_store = [](const std::string& name) {
    return fail(fmt::format("--from: no hub has stored anything in {}", name));
  };
  if (!storage::is_postgres(from) && !system::exists(location_of(from))) return no_store(from);
  if (storage::check_database(location_of(from)) == 0)
    return no_store(storage::is_postgres(from) ? "that database" : from);
  const storage::Opened source = storage::open_database(location_of(from), {.keeps_version = true});
  if (!source) return fail("--from: " + source.error().message);
  if (Result<> made = storage::is_postgres(to) ? Result<>() : system::make_directories(to); !made) return made;
  const storage::Opened target = storage::open_database(location_of(to));
  if (!target) return fail("--to: " + target.error().message);
  const Result<std::int64_t> rows = storage::copy_database(**source, **target);
  if (!rows) return fail(rows.error().message + "; nothing was copied");
  fmt::print("Copied {} rows from {} to {}. Start the hub on the second; the first may then be deleted.\n", *rows,
             (*source)->name(), (*target)->name());
  return {};
}

}  // namespace

Outcome<> back_up(HubClient& hub, const std::string& file) {
  if (file.empty()) return fail_with(Exit::usage, "name the file to write, or - for standard output");
  storage::ArchiveReader checker;
  if (file == "-") return download(hub, checker, stdout, "standard output");
  if (std::error_code ignored; std::filesystem::is_other(file, ignored)) {
    const File pipe(std::fopen(file.c_str(), "w"), std::fclose);
    return pipe ? download(hub, checker, pipe.get(), file) : outcome_of(system_failure("write", file));
  }
  // For its owner alone, as it holds the CA's key.
  std::string draft = file + ".XXXXXX";
  const File output(::fdopen(::mkstemp(draft.data()), "w"), std::fclose);
  if (!output) return fail_with(Exit::failed, fmt::format("cannot write {}: its folder is missing or read-only", file));
  Outcome<> done = download(hub, checker, output.get(), file);
  if (done) done = outcome_of(put_in_place(output.get(), draft, file));
  if (!done) std::remove(draft.c_str());
  if (done) fmt::print("Wrote {} rows and the CA to {}. Keep it as secret as the CA's key.\n", checker.rows(), file);
  return done;
}

Outcome<> restore(HubClient& hub, const RestoreOptions& options) {
  if (options.file.empty()) return fail_with(Exit::usage, "name the backup, or - for standard input");
  File input = options.file == "-" ? borrowed(stdin) : File(std::fopen(options.file.c_str(), "r"), std::fclose);
  if (!input) return fail_with(Exit::usage, system_failure("read", options.file).error().message);
  if (!options.is_confirmed) {
    return fail_with(Exit::usage,
                     "a restore replaces all that the hub has stored since the backup; give --yes to go on");
  }
  const Result<std::unique_ptr<std::string>> decoded = decode_if_marked(input, options.file);
  if (!decoded) return outcome_of(Result<>(std::unexpected(decoded.error())));
  net::Query query = {{"keepCA", options.keeps_authority ? "true" : ""}};
  Json answer;
  for (std::size_t offset = 0; query["last"].empty();) {
    std::string part(part_bytes, '\0');
    part.resize(std::fread(part.data(), 1, part.size(), input.get()));
    if (std::ferror(input.get()) != 0) return outcome_of(system_failure("read", options.file));
    if (std::feof(input.get()) != 0) query["last"] = "true";
    query["offset"] = std::to_string(std::exchange(offset, offset + part.size()));
    // As a stream, since the last part takes as long as the restore does.
    const Outcome<net::Response> end =
        hub.stream({"POST",
                    net::with_query(std::string(runtime::restore_path), query),
                    {{"Content-Type", "application/octet-stream"}},
                    std::move(part)},
                   [&](std::string_view line) { answer = parse_json(line).value_or(Json()); });
    if (!end) return fail_with(end.error().code, fmt::format("{}: {}", options.file, end.error().message));
    query["upload"] = string_at(answer, {"upload"});
  }
  fmt::print("Restored {} rows as of {}. The hub is starting over, and running jobs go on.\n",
             int_at(answer, {"rows"}).value_or(0), string_at(answer, {"takenAt"}));
  if (bool_at(answer, {"hasReplacedCA"}) == true)
    fmt::print("It has the backup's CA now: refresh your copies of ca.crt.\n");
  return {};
}

Outcome<> move_store(const std::string& from, const std::string& to) {
  if (from.empty() || to.empty())
    return fail_with(Exit::usage, "give --from and --to: each a hub's data folder or a postgresql:// URL");
  if (std::error_code ignored; from == to || std::filesystem::equivalent(from, to, ignored))
    return fail_with(Exit::usage, "--from and --to are the same");
  for (const std::string& place : {from, to}) {
    // Taken for a folder, a mistyped one would be printed with its password.
    if (place.find_first_of(":=@") != std::string::npos && !storage::is_postgres(place) && !system::exists(place))
      return fail_with(Exit::usage,
                       "a URL must begin with postgresql://, and a folder with : = or @ in its name must exist");
  }
  return outcome_of(copy_store(from, to));
}

}  // namespace berth::cli
