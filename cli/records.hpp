#pragma once

#include "cli/output.hpp"
#include "scheduler/records.hpp"

/// How `--json` and the REPL show what is in a cluster.
namespace raylite::cli {

Json to_json(const scheduler::NodeInfo& node);
Json to_json(const scheduler::ActorInfo& actor);
Json to_json(const scheduler::JobInfo& job);

template <class Record>
Json to_json(const std::vector<Record>& records) {
  Json array = Json::array();
  for (const Record& record : records) array.push_back(to_json(record));
  return array;
}

}  // namespace raylite::cli
