#include "models/touched_rows.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "models/pass_inputs.hpp"

namespace raylite::graph {

TouchedRows::TouchedRows(const ParameterTable& table, std::vector<int> id_slots, size_t most_samples)
    : id_slots_(std::move(id_slots)),
      ids_per_sample_(std::reduce(id_slots_.begin(), id_slots_.end())),
      most_samples_(most_samples) {
  for (const Parameter& parameter : table.with(Role::table)) {
    tables_.push_back({parameter.feature, static_cast<uint32_t>(parameter.shape[1])});
    most_values_ += most_values(parameter);
  }
  words_.resize(Touched::header_words(tables_.size()));
  most_words_ = words_.size() + most_samples * ids_per_sample_;
  if (most_words_ > INT32_MAX) throw UsageError("a step is over the limit of 2 billion ids");
}

size_t TouchedRows::most_values(const Parameter& table) const {
  return std::min<size_t>(table.shape[0], most_samples_ * id_slots_.at(table.feature)) * table.shape[1];
}

void TouchedRows::find(std::span<const int32_t> ids) {
  const size_t samples = ids.size() / ids_per_sample_;
  if (samples > most_samples_) throw Error("a step has {} samples, but there is room for {}", samples, most_samples_);
  places_.resize(ids.size());
  words_.resize(Touched::header_words(tables_.size()));
  std::vector<Touched::Part> features;
  for (size_t first = 0; const int slots : id_slots_) {
    seen_.reset(samples * slots);
    for (size_t start = first; start < ids.size(); start += ids_per_sample_) {
      for (size_t at = start; at < start + slots && ids[at] >= 0; ++at) places_[at] = seen_.place_of(ids[at]);
    }
    features.push_back({0, static_cast<uint32_t>(words_.size()), static_cast<uint32_t>(seen_.rows().size())});
    words_.insert(words_.end(), seen_.rows().begin(), seen_.rows().end());
    first += slots;
  }
  uint32_t& values = words_[0] = 0;
  for (auto word = words_.begin() + 1; const auto& [feature, width] : tables_) {
    const Touched::Part& part = features[feature];
    word = std::ranges::copy(std::array{values, part.first_row, part.rows}, word).out;
    values += part.rows * width;
  }
}

}  // namespace raylite::graph
