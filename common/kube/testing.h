#pragma once

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <deque>

#include "common/kube/watcher.h"
#include "common/net/http_server.h"
#include "common/net/tls/certificates.h"
#include "common/system/files.h"

namespace berth::kube {

using namespace std::chrono_literals;
using Call = std::shared_ptr<net::Exchange>;

inline const WatchOptions quick{.page_size = 2, .first_retry = 1ms, .longest_retry = 2ms};

inline Json json(std::string_view text) { return parse_json(text).value(); }

/// An API server over TLS. A test takes each request with `next` and answers it, unless it sets `serve_`.
class FakeServer : public testing::Test {
 protected:
  net::Identity issue(net::Usage usage) const {
    return net::issue_identity(authority_, {usage, {"berth"}, {"127.0.0.1"}, system::now(), 1h}).value();
  }
  void SetUp() override {
    const net::Tls tls = net::TlsContext::for_server({issue(net::Usage::server), authority_.certificate}).value();
    server_ = net::HttpServer::listen(loop_, {"127.0.0.1", 0}, tls, [this](const Call& call) { serve_(call); }).value();
    connect({.token = "ours"});
  }
  void connect(Config config, const ClientOptions& options = {}) {
    config.server = {true, {"127.0.0.1", server_->port()}};
    config.tls.authorities = authority_.certificate;
    client_ = Client::create(loop_, std::move(config), options).value();
  }
  void await(const std::function<bool()>& is_done) {
    if (!loop_.run_until(is_done)) throw std::runtime_error("what the test waited for did not happen");
  }
  Call next() {
    await([&] { return !calls_.empty(); });
    Call call = calls_.front();
    calls_.pop_front();
    return call;
  }
  /// Answers the next request, and returns it.
  Call answer(int status, std::string body = "{}", net::Headers headers = {}) {
    Call call = next();
    call->respond({status, std::move(headers), std::move(body)});
    return call;
  }
  void get() {
    client_->send({}, [this](const Result<net::Response>& response) {
      seen_.push_back(response ? std::to_string(response->status) : response.error().message);
    });
  }
  std::vector<std::string> take_seen(std::size_t count) {
    await([&] { return seen_.size() >= count; });
    return std::exchange(seen_, {});
  }
  static std::string token_of(const Call& call) { return std::string(net::bearer_token(call->request.headers)); }

  system::TemporaryDirectory folder_ = system::TemporaryDirectory::create().value();
  system::EventLoop loop_;
  net::Identity authority_ = net::create_authority("cluster", system::now(), 1h).value();
  std::deque<Call> calls_;
  net::HttpServer::Handler serve_ = [this](const Call& call) { calls_.push_back(call); };
  std::unique_ptr<net::HttpServer> server_;
  std::unique_ptr<Client> client_;
  std::vector<std::string> seen_;
};

}  // namespace berth::kube
