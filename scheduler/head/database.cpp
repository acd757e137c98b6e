#include "scheduler/head/database.hpp"

#include <fcntl.h>
#include <sqlite3.h>

#include "base/text.hpp"
#include "base/wire/codec.hpp"

namespace raylite::scheduler {

Database::Database(fs::path file) : file_(std::move(file)), connection_(nullptr, sqlite3_close) {
  if (!file_.empty())
    const File created(file_, O_RDWR | O_CREAT, private_file);  // It holds jobs' arguments and environments.
  sqlite3* connection = nullptr;
  sqlite3_open(file_.c_str(), &connection);
  connection_.reset(connection);
  int version = 0;
  run("PRAGMA user_version", {},
      [&](std::string_view text, std::string_view) { version = parse_int(text).value_or(0); });
  if (version > format_version)
    throw Error("{} has format version {}, and this raylite reads up to {}", file_.string(), version, format_version);
  // A commit then survives the head's death without waiting for the disk. A power cut ends the node's work anyway.
  run("PRAGMA journal_mode = WAL");
  run("PRAGMA synchronous = NORMAL");
  if (version == format_version) return;
  run("CREATE TABLE IF NOT EXISTS records (kind BLOB, id BLOB, record BLOB, PRIMARY KEY (kind, id))");
  run(fmt::format("PRAGMA user_version = {}", format_version).c_str());
}

void Database::run(const char* sql, std::initializer_list<std::string_view> parameters,
                   const std::function<void(std::string_view, std::string_view)>& on_row) const {
  sqlite3_stmt* statement = nullptr;
  int result = sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr);
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
  for (int position = 0; const std::string_view bytes : parameters)
    sqlite3_bind_blob64(statement, ++position, bytes.data(), bytes.size(), SQLITE_STATIC);
  const auto column = [&](int index) {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, index));
    return std::string_view(bytes, sqlite3_column_bytes(statement, index));
  };
  while ((result == SQLITE_OK || result == SQLITE_ROW) && (result = sqlite3_step(statement)) == SQLITE_ROW) {
    if (on_row) on_row(column(0), column(1));
  }
  if (result != SQLITE_DONE)
    throw Error("cannot use the head's database {}: {}", file_.string(), sqlite3_errmsg(connection_.get()));
}

template <class Record>
void Database::load(const char* kind, std::map<std::string, std::optional<Record>>& records) const {
  run("SELECT id, record FROM records WHERE kind = ?", {kind},
      [&](std::string_view id, std::string_view bytes) { records[std::string(id)] = wire::decode<Record>(bytes); });
}

template <class Record>
void Database::save(const char* kind, const std::map<std::string, std::optional<Record>>& records) {
  for (const auto& [id, record] : records) {
    record ? run("REPLACE INTO records VALUES (?, ?, ?)", {kind, id, wire::encode(*record)})
           : run("DELETE FROM records WHERE kind = ? AND id = ?", {kind, id});
  }
}

std::optional<Database::Settings> Database::settings() const {
  std::map<std::string, std::optional<Settings>> stored;
  load("settings", stored);
  return stored["head"];
}

void Database::save(const Settings& settings) { save<Settings>("settings", {{"head", settings}}); }

Durable Database::load() const {
  Durable all;
  load("node", all.nodes);
  load("job", all.jobs);
  load("actor", all.actors);
  return all;
}

void Database::save(const Durable& changes) {
  if (changes.is_empty()) return;
  run("BEGIN");
  try {
    save("node", changes.nodes);
    save("job", changes.jobs);
    save("actor", changes.actors);
    run("COMMIT");
  } catch (const Error&) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void Database::erase() && {
  connection_.reset();
  fs::remove(file_);
}

}  // namespace raylite::scheduler
