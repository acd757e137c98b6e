#include "scheduler/client/home.hpp"

#include <unistd.h>

#include "base/environment.hpp"
#include "base/wire/codec.hpp"

namespace raylite::scheduler {

std::string_view name_of(Role role) { return role == Role::head ? "head" : "agent"; }

Home Home::from_environment() { return Home(user_folder("RAYLITE_HOME", "XDG_STATE_HOME", ".local/state")); }

void Home::create() const {
  for (const auto& folder : {logs_folder(), store_folder()}) {
    make_folder(folder);
    fs::permissions(folder, fs::perms::owner_all);
  }
}

fs::path Home::file_of(Role role, std::string_view extension) const {
  return folder_ / fmt::format("{}.{}", name_of(role), extension);
}

FileLock Home::claim(Role role) const {
  auto lock = FileLock::try_acquire(file_of(role, "lock"));
  if (!lock) throw Error("another {} is running in {}", name_of(role), folder_.string());
  fs::remove(file_of(role, "state"));
  return std::move(*lock);
}

bool Home::is_claimed(Role role) const { return FileLock::is_held(file_of(role, "lock")); }

void Home::announce(Role role, const Access& access) const {
  write_file(file_of(role, "state"), wire::encode(Resident{getpid(), access}), private_file);
}

std::optional<Resident> Home::resident(Role role) const {
  if (!is_claimed(role) || !fs::exists(file_of(role, "state"))) return std::nullopt;
  return wire::decode<Resident>(read_file(file_of(role, "state")));
}

void Home::remember(const std::optional<RemoteCluster>& cluster) const {
  make_folder(folder_);
  cluster ? write_file(folder_ / "up.state", wire::encode(*cluster), private_file)
          : static_cast<void>(fs::remove(folder_ / "up.state"));
}

std::optional<RemoteCluster> Home::remote_cluster() const {
  if (!fs::exists(folder_ / "up.state")) return std::nullopt;
  return wire::decode<RemoteCluster>(read_file(folder_ / "up.state"));
}

}  // namespace raylite::scheduler
