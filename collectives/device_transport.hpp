#pragma once

#include <memory>

#include "base/device/device.hpp"
#include "collectives/transport.hpp"

namespace raylite::collectives {

/// Collectives between GPUs. They follow the work queued on the device so far, and run beside what is queued next.
class DeviceTransport {
 public:
  virtual ~DeviceTransport() = default;

  /// On one rank: makes the ticket that all pass to `connect`.
  virtual std::string make_ticket() = 0;
  virtual void connect(std::string_view ticket, int rank, int size) = 0;

  virtual void allreduce(const Elements& data, Reduce operation) = 0;
  virtual void broadcast(const Elements& data, int root) = 0;
  virtual void reduce_scatter(const Parts& parts, ElementType type, Reduce operation) = 0;
  virtual void allgather(Bytes own, const Parts& parts) = 0;
  virtual void alltoall(const Parts& outgoing, const Parts& incoming) = 0;

  /// Makes work that is queued on the device from now on wait for the collectives so far. The host does not wait.
  virtual void join() = 0;
  /// Waits for the collectives so far, or for an abort, and then closes.
  virtual void wind_down() = 0;

  /// Keeps queued updates from being applied, until this transport has been aborted. Any thread may call it.
  virtual void void_updates() = 0;
};

/// NCCL keeps to the network interface that has the address `host`, unless the user has chosen one.
extern "C" [[gnu::visibility("default")]] DeviceTransport* raylite_nccl_transport(Device& device, const char* host,
                                                                                  const Patience& patience);

}  // namespace raylite::collectives
