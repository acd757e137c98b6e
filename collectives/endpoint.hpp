#pragma once

#include <array>

#include "base/device/buffer.hpp"
#include "base/device/device.hpp"
#include "base/wire/network.hpp"

namespace raylite {

enum class CollectiveKind : uint8_t { automatic, shared_memory, ring, nccl };
inline constexpr std::array<std::string_view, 4> collective_names{"auto", "shared-memory", "ring", "nccl"};
inline std::string_view name_of(CollectiveKind kind) { return collective_names.at(static_cast<size_t>(kind)); }

namespace collectives {

/// What a rank's peers need to reach it.
struct Contact {
  std::string node;
  std::string address;
  BufferHandle board;
  std::string secret;     ///< Known only to the group.
  std::string gpu;        ///< Its device's identity; empty on the CPU.
  bool is_clear = false;  ///< It takes tensors unencrypted.
  RAYLITE_FIELDS(node, address, board, secret, gpu, is_clear)
};

/// A rank's side of one group that has yet to form. All ranks open one, and swap contacts by other means.
struct Endpoint {
  Endpoint(wire::Network& network, std::string node, Device& device = host_device(), bool is_clear = false);

  wire::Network& network;
  Device& device;
  Buffer board;
  Contact contact;
  wire::Socket listener;
};

struct Choice {
  CollectiveKind kind = CollectiveKind::ring;
  std::string reason;
  bool is_fallback = false;  ///< The ranks have GPUs, and NCCL would have been faster.
  RAYLITE_FIELDS(kind, reason, is_fallback)

  std::string describe() const {
    return fmt::format("collectives {} {}: {}", is_fallback ? "fall back to" : "use", name_of(kind), reason);
  }
};

/// How ranks at these contacts should talk. What was asked for but cannot work is an error.
Choice choose_transport(const std::vector<Contact>& contacts, CollectiveKind asked_for);

/// The same for host memory, which NCCL does not carry.
Choice choose_host_transport(const std::vector<Contact>& contacts, CollectiveKind asked_for);

}  // namespace collectives
}  // namespace raylite
