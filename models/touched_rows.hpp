#pragma once

#include <span>

#include "models/parameters.hpp"
#include "models/row_set.hpp"

namespace raylite::graph {

/// The rows of each table that a step's ids name. The tables' gradients hold just these, packed in this order. So
/// workers that find the rows of the same samples can sum their gradients as any other numbers.
class TouchedRows {
 public:
  /// `id_slots` says how many of a sample's ids belong to each feature.
  TouchedRows(const ParameterTable& table, std::vector<int> id_slots, size_t most_samples);

  void find(std::span<const int32_t> ids);

  /// For each of those ids, its place among its feature's rows.
  std::span<const int32_t> places() const { return places_; }
  /// What a `Touched` reads.
  std::span<const uint32_t> words() const { return words_; }

  size_t most_words() const { return most_words_; }
  size_t most_values() const { return most_values_; }
  size_t most_values(const Parameter& table) const;
  size_t ids_per_sample() const { return ids_per_sample_; }

 private:
  struct Table {
    int feature;
    uint32_t width;
  };

  std::vector<Table> tables_;
  std::vector<int> id_slots_;
  size_t ids_per_sample_;
  size_t most_samples_;
  size_t most_words_;
  size_t most_values_ = 0;
  std::vector<uint32_t> words_;
  std::vector<int32_t> places_;
  RowSet seen_;
};

}  // namespace raylite::graph
