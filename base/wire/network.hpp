#pragma once

#include <memory>
#include <string>
#include <thread>

#include "base/error.hpp"
#include "base/wire/address.hpp"
#include "base/wire/cluster_key.hpp"
#include "base/wire/socket.hpp"

namespace zmq {
class context_t;
}

namespace raylite::wire {

class PortsInUse : public Error {
 public:
  using Error::Error;
};

/// A connection that also says why it is not working, which ZeroMQ would otherwise retry for ever in silence.
struct WatchedConnection {
  Socket events;  ///< First, so that it closes last: a monitor with no reader blocks all of ZeroMQ.
  Socket socket;
  int times_accepted = 0;  ///< More than once means that it broke, and messages may have been lost.

  /// The reason, once the connection has failed or closed.
  std::optional<std::string> failure();
};

/// Makes a process's sockets. It is the only way to get one, and all of them demand a secret.
/// It must outlive them. Any thread may use it.
class Network {
 public:
  explicit Network(const ClusterKey& key, Interface interface = {});
  ~Network();

  Socket listen(size_t max_message_bytes) { return listen(interface_, max_message_bytes); }
  Socket listen(const Interface& interface, size_t max_message_bytes);
  Socket connect(const std::string& address, size_t max_message_bytes);
  /// With a password it connects to `listen_in_clear`.
  WatchedConnection connect_watched(const std::string& address, size_t max_message_bytes,
                                    const std::string& password = {});

  /// The one exception to encryption, for tensors on a trusted network. It admits only those who know `password`.
  Socket listen_in_clear(size_t max_message_bytes, const std::string& password);

 private:
  zmq::socket_t new_client(size_t max_message_bytes, const std::string& password = {});
  static Socket bind(zmq::socket_t socket, const Interface& interface, size_t max_message_bytes);

  ClusterKey key_;
  Interface interface_;
  std::unique_ptr<zmq::context_t> context_;
  std::thread gatekeeper_;
};

}  // namespace raylite::wire
