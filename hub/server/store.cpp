#include "hub/server/store.h"

namespace berth::hub {

Store::Store(runtime::Program& program, std::string location)
    : program_(program),
      location_(std::move(location)),
      committer_(program.loop(), {&program.replica().mandate(), [&program](const Error&) { program.start_over(); }}),
      timer_(program.loop()) {}

void Store::open(std::function<Result<>()> load) {
  load_ = std::move(load);
  try_opening();
}

void Store::try_opening() {
  // It would cut off whoever leads now.
  if (!program_.replica().mandate().may_decide()) return timer_.start(backoff_.next(), [this] { try_opening(); });
  opener_ = std::jthread([this, by_force = program_.holds_elections()] {
    program_.loop().post(lifetime_.guard(
        [this, opened = storage::open_database(location_, {by_force})]() mutable { on_opened(std::move(opened)); }));
  });
}

void Store::on_opened(storage::Opened opened) {
  if (!opened && opened.error().is_lasting) return program_.give_up(opened.error());
  if (opened) committer_.attach(std::move(*opened));
  const Result<> loaded = opened ? load_() : fail(opened.error().message);
  if (loaded) {
    load_ = nullptr;
    return;
  }
  committer_.attach(nullptr);
  complaint_.raise("the database cannot be opened; trying again", loaded.error().message);
  timer_.start(backoff_.next(), [this] { try_opening(); });
}

std::string Store::trouble() const {
  if (!load_) return committer_.fault().value_or(Error()).message;
  return complaint_.cause().empty() ? "the database is being opened" : complaint_.cause();
}

}  // namespace berth::hub
