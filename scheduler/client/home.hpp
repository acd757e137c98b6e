#pragma once

#include <optional>

#include "base/files.hpp"
#include "scheduler/records.hpp"

namespace raylite::scheduler {

enum class Role : uint8_t { head, agent };
std::string_view name_of(Role role);

/// What a running head or agent leaves in its home for commands to find.
struct Resident {
  int pid = 0;
  Access access;
  RAYLITE_FIELDS(pid, access)
};

/// One that `raylite up` started on other machines.
struct RemoteCluster {
  Access access;
  std::string ssh;
  std::string folder;              ///< Where that command works.
  std::vector<std::string> hosts;  ///< The head's is first.
  RAYLITE_FIELDS(access, ssh, folder, hosts)
};

/// The folder that holds one node's state.
class Home {
 public:
  explicit Home(fs::path folder) : folder_(std::move(folder)) {}
  static Home from_environment();

  const fs::path& folder() const { return folder_; }
  fs::path token_file() const { return folder_ / "token"; }
  /// It is there while a head runs, and after one has died.
  fs::path database_file() const { return folder_ / "head.db"; }
  fs::path logs_folder() const { return folder_ / "logs"; }
  fs::path store_folder() const { return folder_ / "store"; }

  /// Makes the folders, open to this user alone.
  void create() const;

  /// A process holds its role for as long as it holds the lock, so a crash leaves nothing stale.
  FileLock claim(Role role) const;
  bool is_claimed(Role role) const;
  void announce(Role role, const Access& access) const;
  std::optional<Resident> resident(Role role) const;

  void remember(const std::optional<RemoteCluster>& cluster) const;
  std::optional<RemoteCluster> remote_cluster() const;

 private:
  fs::path file_of(Role role, std::string_view extension) const;

  fs::path folder_;
};

}  // namespace raylite::scheduler
