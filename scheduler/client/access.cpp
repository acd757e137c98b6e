#include "scheduler/client/access.hpp"

#include <unistd.h>
#include <cstdlib>

#include "base/environment.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/wire/codec.hpp"

namespace raylite::scheduler {
namespace {

std::string read_token(const fs::path& file) {
  return std::string(trim(without_byte_order_mark(read_file(file, 4096))));
}

std::optional<std::string> stated_token(const ClusterChoice& choice) {
  if (!choice.token_file.empty()) return read_token(choice.token_file);
  if (const auto token = environment_variable("RAYLITE_TOKEN")) return std::string(trim(*token));
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_token(const Home& home, const ClusterChoice& choice) {
  if (auto token = stated_token(choice)) return token;
  if (fs::exists(home.token_file())) return read_token(home.token_file());
  return std::nullopt;
}

std::string require_token(const Home& home, const ClusterChoice& choice) {
  if (auto token = find_token(home, choice)) return *token;
  throw UsageError(
      "the cluster's token is needed: copy the head's token file and name it with --token-file, or set "
      "RAYLITE_TOKEN");
}

std::optional<Access> find_cluster(const Home& home, const ClusterChoice& choice) {
  auto resident = home.resident(Role::agent);
  if (!resident) resident = home.resident(Role::head);
  if (const auto remote = resident ? std::nullopt : home.remote_cluster()) resident = {0, remote->access};
  const auto named = choice.address.empty() ? environment_variable("RAYLITE_ADDRESS") : choice.address;
  if (!named) return resident ? std::optional(resident->access) : std::nullopt;

  const std::string address = wire::resolve_address(*named);
  const bool is_own_cluster = resident && resident->access.head_address == address;
  if (!is_own_cluster) return Access{.head_address = address, .token = require_token(home, choice)};
  resident->access.token = stated_token(choice).value_or(resident->access.token);
  return resident->access;
}

std::optional<Assignment> take_assignment() {
  if (!environment_variable(Assignment::marker_variable)) return std::nullopt;
  unsetenv(Assignment::marker_variable);  // It is not meant for this process's children.
  return wire::decode<Assignment>(read_all(STDIN_FILENO));
}

}  // namespace raylite::scheduler
