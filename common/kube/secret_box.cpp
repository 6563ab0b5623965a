#include "common/kube/secret_box.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/net/tls/crypto.h"

namespace berth::kube {
namespace {

constexpr int max_tries = 5;

Result<SecretData> data_of(const Json& secret) {
  SecretData data;
  for (const auto& entry : at(secret, {"data"}).items()) {
    Result<std::string> bytes = net::from_base64(string_at(entry.value(), {}));
    if (!bytes) return fail(fmt::format("{}: {}", entry.key(), bytes.error().message));
    data.emplace(entry.key(), std::move(*bytes));
  }
  return data;
}

/// `secret` is null if there is none yet. Otherwise its resourceVersion makes the write conditional.
net::Request request_to_store(const api::ObjectKey& key, Json secret, const SecretData& data) {
  const bool is_new = secret.is_null();
  if (is_new) secret = {{"apiVersion", "v1"}, {"kind", "Secret"}, {"metadata", {{"name", key.name}}}};
  make_at(secret, {"data"}) = Json::object();
  for (const auto& [name, bytes] : data) secret["data"][name] = net::to_base64(bytes);
  return {is_new ? "POST" : "PUT",
          api::path_of({key.kind, key.namespace_, is_new ? "" : key.name}) + "?fieldManager=berth",
          {},
          dump(secret)};
}

}  // namespace

SecretBox::SecretBox(Client& client, std::string namespace_, std::string name)
    : client_(client), key_{&api::kinds::secret, std::move(namespace_), std::move(name)} {}

void SecretBox::load(Done done) {
  update([](const SecretData& current) { return current; }, std::move(done));
}

void SecretBox::update(Revise revise, Done done) {
  attempt(max_tries, std::move(revise),
          [place = api::describe(key_), done = std::move(done)](Result<SecretData> data) mutable {
            done(data ? std::move(data) : fail(place + ": " + data.error().message));
          });
}

void SecretBox::attempt(int tries_left, Revise revise, Done done) {
  auto on_read = [this, tries_left, revise = std::move(revise),
                  done = std::move(done)](const Result<net::Response>& response) mutable {
    Result<Json> secret = response && response->status == 404 ? Json() : json_of(response);
    if (!secret) return done(std::unexpected(secret.error()));
    const Result<SecretData> current = data_of(*secret);
    Result<SecretData> wanted = current ? revise(*current) : current;
    if (!wanted || *wanted == *current) return done(std::move(wanted));

    auto on_written = [this, tries_left, revise = std::move(revise), wanted,
                       done = std::move(done)](const Result<net::Response>& written) mutable {
      if (written && written->is_ok()) return done(std::move(wanted));
      if (!written || written->status != 409 || tries_left == 1) return done(fail(failure_message(written)));
      attempt(tries_left - 1, std::move(revise), std::move(done));
    };
    client_.send(request_to_store(key_, std::move(*secret), *wanted), lifetime_.guard(std::move(on_written)));
  };
  client_.send({.target = api::path_of(key_)}, lifetime_.guard(std::move(on_read)));
}

}  // namespace berth::kube
