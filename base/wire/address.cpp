#include "base/wire/address.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <memory>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace raylite::wire {
namespace {

std::optional<int> parse_port(std::string_view text) {
  const auto port = parse_int(text);
  return port && *port >= 1 && *port <= 65535 ? port : std::nullopt;
}

std::string numeric_host(const sockaddr* address) {
  std::array<char, INET_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in*>(address)->sin_addr, text.data(), text.size());
}

std::unique_ptr<addrinfo, void (*)(addrinfo*)> look_up(const std::string& host) {
  addrinfo hints{};
  hints.ai_family = AF_INET;
  addrinfo* found = nullptr;
  if (const int code = getaddrinfo(host.c_str(), "1", &hints, &found); code != 0) {
    throw Error("cannot find an IPv4 address for '{}': {}", host, gai_strerror(code));
  }
  return {found, freeaddrinfo};
}

/// Each one's name and IPv4 address.
std::vector<std::pair<std::string, std::string>> running_interfaces() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) throw_errno("cannot list the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::vector<std::pair<std::string, std::string>> interfaces;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if ((entry->ifa_flags & IFF_RUNNING) != 0 && entry->ifa_addr != nullptr && entry->ifa_addr->sa_family == AF_INET) {
      interfaces.emplace_back(entry->ifa_name, numeric_host(entry->ifa_addr));
    }
  }
  return interfaces;
}

}  // namespace

PortRange PortRange::parse(std::string_view text) {
  const size_t colon = text.find(':');
  const auto first = parse_port(text.substr(0, colon));
  const auto last = parse_port(text.substr(colon + 1));
  if (colon == std::string_view::npos || !first || !last || *first > *last) {
    throw UsageError("'{}' is not a range of ports, such as 7400:7499", text);
  }
  return {*first, *last};
}

std::string resolve_host(const std::string& host) { return numeric_host(look_up(host)->ai_addr); }

std::string resolve_address(std::string_view address) {
  const size_t colon = address.find(':');
  const auto port = parse_port(address.substr(colon + 1));
  if (colon == 0 || colon == std::string_view::npos || !port) {
    throw UsageError("'{}' is not an address of the form HOST:PORT", address);
  }
  return fmt::format("{}:{}", resolve_host(host_of(address)), *port);
}

std::string host_of(std::string_view address) { return std::string(address.substr(0, address.find(':'))); }

std::string own_host_towards(const std::string& host) {
  // Connecting a datagram socket picks a route and sends nothing.
  const Descriptor probe(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const auto target = look_up(host);
  sockaddr own{};
  socklen_t size = sizeof own;
  if (connect(probe.get(), target->ai_addr, target->ai_addrlen) != 0 || getsockname(probe.get(), &own, &size) != 0) {
    throw_errno("cannot reach {}", host);
  }
  return numeric_host(&own);
}

std::string own_external_host() {
  for (const auto& [name, host] : running_interfaces()) {
    if (!host.starts_with("127.")) return host;
  }
  return std::string(loopback);
}

std::string interface_of(const std::string& own_host) {
  for (const auto& [name, host] : running_interfaces()) {
    if (host == own_host || (host == loopback && own_host.starts_with("127."))) return name;
  }
  throw Error("no network interface has the address {}", own_host);
}

}  // namespace raylite::wire
