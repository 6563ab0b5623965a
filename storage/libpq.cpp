#include "storage/libpq.h"

#include <dlfcn.h>
#include <fmt/format.h>

namespace berth::storage {
namespace {

Result<Libpq> load() {
  void* library = ::dlopen("libpq.so.5", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return fail(fmt::format("PostgreSQL needs libpq 14 or later: {}", ::dlerror()));
  Libpq functions{library};
  if (!functions.missing.empty())
    return fail("PostgreSQL needs libpq 14 or later, and this one has no " + functions.missing);
  return functions;
}

}  // namespace

Libpq::Symbol Libpq::find(const char* name) {
  void* address = ::dlsym(library, name);
  if (address == nullptr) missing = name;
  return {address};
}

const Result<Libpq>& libpq() {
  static const Result<Libpq> loaded = load();
  return loaded;
}

}  // namespace berth::storage
