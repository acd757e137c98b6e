#pragma once

#include <string>
#include <string_view>

#include "base/wire/fields.hpp"

namespace raylite::wire {

inline constexpr std::string_view loopback = "127.0.0.1";
inline constexpr std::string_view all_interfaces = "0.0.0.0";

/// The ports that a listener may use. The default, port 0, lets the system choose.
struct PortRange {
  int first = 0;
  int last = 0;
  RAYLITE_FIELDS(first, last)

  /// From "LO:HI".
  static PortRange parse(std::string_view text);
};

/// Where a node's processes listen.
struct Interface {
  std::string host{loopback};
  PortRange ports;
  RAYLITE_FIELDS(host, ports)
};

/// The IPv4 address of a name or of itself.
std::string resolve_host(const std::string& host);

/// Checks a "HOST:PORT" that a user typed, and makes the host numeric.
std::string resolve_address(std::string_view address);

std::string host_of(std::string_view address);

/// This machine's address on the route to `host`. Unlike its host name's address, peers can reach it.
std::string own_host_towards(const std::string& host);

/// The address of this machine's first interface other than loopback, or loopback's if there is none.
std::string own_external_host();

/// The name of the interface that has one of this machine's addresses.
std::string interface_of(const std::string& own_host);

}  // namespace raylite::wire
