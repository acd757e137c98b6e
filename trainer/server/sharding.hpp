#pragma once

#include "models/parameters.hpp"

namespace raylite::trainer {

/// The rows of a parameter that one server has. Outside a table, each number is a row.
struct Shard {
  const graph::Parameter* parameter;
  uint32_t table;  ///< Its number among the tables, if it is one.
  size_t width;
  size_t first_row;
  size_t rows;

  bool is_table() const { return parameter->role == graph::Role::table; }
  /// In the flat weights.
  size_t offset() const { return parameter->offset + first_row * width; }
  size_t size() const { return rows * width; }
};

/// For each server, its shards. Large parameters are cut evenly, and each small one goes to the server that has least.
std::vector<std::vector<Shard>> shard(const graph::ParameterTable& table, size_t servers);

}  // namespace raylite::trainer
