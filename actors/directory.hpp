#pragma once

#include <thread>

#include "actors/link.hpp"
#include "scheduler/client/channel.hpp"

namespace raylite::actors {

/// Keeps this process's links told where their actors are, from a thread that listens to the head.
class Directory {
 public:
  /// `own_job` is the one that ends with this connection, if any.
  Directory(std::shared_ptr<wire::Network> network, scheduler::Channel head, std::string own_job = {});
  ~Directory();

  /// There is one link an actor, which keeps a process's calls to it in order.
  std::shared_ptr<Link> link_to(const std::string& actor_id);

 private:
  void listen();
  void pass_on(scheduler::ActorInfo info);

  std::shared_ptr<wire::Network> network_;
  scheduler::Channel head_;
  std::string own_job_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<Link>> links_;
  std::vector<std::string> unwatched_;
  bool closing_ = false;
  Waker waker_;
  std::thread listener_;
};

}  // namespace raylite::actors
