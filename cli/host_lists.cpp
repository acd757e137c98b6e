#include "cli/host_lists.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <regex>
#include <sstream>

#include "base/error.hpp"
#include "base/text.hpp"

namespace raylite::cli {
namespace {

constexpr size_t longest_entry = 500;
constexpr int most_slots = 1024;

void add(std::vector<Host>& hosts, const std::string& entry) {
  static const std::regex form(R"((\w[\w.@-]*)(?:(?::|\s+slots\s*=\s*)(\d{1,4}))?(?:\s+max[-_]slots=\d+)?)");
  std::smatch parts;
  if (entry.size() > longest_entry || !std::regex_match(entry, parts, form))
    throw UsageError("'{}' is not HOST, HOST:SLOTS or HOST slots=SLOTS", entry.substr(0, longest_entry));
  const Host host{parts[1], parse_int(parts.str(2))};
  if (host.slots > most_slots) throw UsageError("'{}' has over {} slots; a port goes in --ssh", entry, most_slots);
  const auto earlier = std::ranges::find(hosts, host.name, &Host::name);
  if (earlier == hosts.end()) return hosts.push_back(host);
  if (earlier->slots && host.slots) *earlier->slots += *host.slots;
}

/// Its ports are TensorFlow's, and mean nothing here.
std::vector<Host> from_tensorflow(std::string_view text) try {
  const auto config = nlohmann::json::parse(text);
  const auto& cluster = config.contains("cluster") ? config["cluster"] : config;
  std::vector<Host> hosts;
  for (const char* role : {"chief", "master", "worker", "ps", "evaluator"}) {
    for (const auto& address : cluster.value(role, nlohmann::json::array()))
      add(hosts, address.get<std::string>().substr(0, address.get<std::string>().rfind(':')));
  }
  return hosts;
} catch (const nlohmann::json::exception& error) {
  throw UsageError("it is not a TF_CONFIG: {}", error.what());
}

}  // namespace

std::vector<Host> parse_hosts(std::string_view text) {
  text = without_byte_order_mark(text);
  const bool is_json = trim(text).starts_with('{');
  std::vector<Host> hosts = is_json ? from_tensorflow(text) : std::vector<Host>();
  std::istringstream lines{std::string(is_json ? "" : text)};
  for (std::string line; std::getline(lines, line);) {
    std::istringstream entries(line.substr(0, line.find('#')));
    for (std::string entry; std::getline(entries, entry, ',');) {
      if (!trim(entry).empty()) add(hosts, std::string(trim(entry)));
    }
  }
  if (hosts.empty()) throw UsageError("it names no host");
  return hosts;
}

}  // namespace raylite::cli
