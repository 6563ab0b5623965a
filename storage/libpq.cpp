#include "storage/libpq.h"

#include <dlfcn.h>
#include <fmt/format.h>

namespace berth::storage {
namespace {

Result<Libpq> load() {
  void* library = ::dlopen("libpq.so.5", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return fail(fmt::format("PostgreSQL needs libpq 14 or later: {}", ::dlerror()));
  Libpq functions;
  std::string missing;
  const auto find = [&]<class Function>(const char* name, Function& function) {
    function = reinterpret_cast<Function>(::dlsym(library, name));
    if (function == nullptr) missing = name;
  };
#define BERTH_FIND(name) find("PQ" #name, functions.name);
  BERTH_LIBPQ_FUNCTIONS(BERTH_FIND)
#undef BERTH_FIND
  if (!missing.empty()) return fail("PostgreSQL needs libpq 14 or later, and this one has no " + missing);
  return functions;
}

}  // namespace

const Result<Libpq>& libpq() {
  static const Result<Libpq> loaded = load();
  return loaded;
}

}  // namespace berth::storage
