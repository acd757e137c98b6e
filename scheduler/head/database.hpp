#pragma once

#include <functional>
#include <memory>

#include "scheduler/head/durable.hpp"

struct sqlite3;

namespace raylite::scheduler {

/// The head's memory on disk.
class Database {
 public:
  static constexpr int format_version = 1;

  /// Agents look for a restarted head where the last one was.
  struct Settings {
    std::string host;
    int port = 0;
    bool is_network_trusted = false;
    RAYLITE_FIELDS(host, port, is_network_trusted)
  };

  /// With an empty path, nothing outlives it.
  explicit Database(fs::path file);

  std::optional<Settings> settings() const;
  void save(const Settings& settings);

  Durable load() const;
  /// All of them or none.
  void save(const Durable& changes);

  /// After a clean stop there is nothing to come back to.
  void erase() &&;

 private:
  void run(const char* sql, std::initializer_list<std::string_view> parameters = {},
           const std::function<void(std::string_view first_column, std::string_view second)>& on_row = {}) const;
  template <class Record>
  void load(const char* kind, std::map<std::string, std::optional<Record>>& records) const;
  template <class Record>
  void save(const char* kind, const std::map<std::string, std::optional<Record>>& records);

  fs::path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace raylite::scheduler
