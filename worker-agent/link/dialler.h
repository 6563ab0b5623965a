#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/net/websocket.h"
#include "common/runtime/complaint.h"
#include "common/system/backoff.h"

namespace berth::agent {

/// Keeps a websocket to the hub open: it dials once it has a certificate and has been started, and again after every
/// loss. Callbacks never run inside a call to it.
class Dialler {
 public:
  struct Events {
    std::function<void()> connected;
    std::function<void(const std::string&)> received;
    /// Not after `close`.
    std::function<void()> disconnected;
  };

  Dialler(system::EventLoop& loop, net::Url url, std::optional<net::Proxy> proxy, net::ChannelLimits limits,
          Events events);

  /// For links from now on.
  void set_tls(net::Tls tls);
  /// May be repeated.
  void start();
  /// The hub has accepted the open link, so the next loss is followed by a quick try. May be repeated.
  void note_welcome();

  /// Both do nothing if no link is open.
  void send(std::string_view frame);
  void close(const std::string& reason);
  /// No link is opened meanwhile.
  void set_paused(bool is_paused);
  /// Closes the link for good.
  void stop(const std::string& reason);

 private:
  void dial_if_idle();
  void on_dialled(net::Dialled dialled);
  void retry(const std::string& cause);

  system::EventLoop& loop_;
  net::Url url_;
  std::optional<net::Proxy> proxy_;
  net::ChannelLimits limits_;
  Events events_;
  net::Tls tls_;
  bool is_started_ = false;
  bool is_paused_ = false;
  bool is_stopped_ = false;
  bool is_welcome_ = false;
  system::Subscription dialling_;
  std::shared_ptr<net::Channel> channel_;
  /// Ends with each link, since a closed channel lives on for a while.
  std::unique_ptr<system::Lifetime> link_lifetime_;
  runtime::Complaint complaint_;
  system::Backoff backoff_;
  system::Timer pause_;
};

}  // namespace berth::agent
