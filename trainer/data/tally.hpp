#pragma once

#include <algorithm>
#include <bit>
#include <string>
#include <vector>

#include "base/hash.hpp"

namespace raylite::data {

/// Counts texts, and numbers them in the order that they first come. Every cell of a table goes through one, and a map
/// of nodes would miss the cache three times for each.
class Tally {
 public:
  struct Entry {
    std::string text;
    uint64_t count = 0;
  };

  /// True if it is new.
  bool add(std::string_view text) {
    if (2 * entries_.size() >= slots_.size()) grow();
    const uint64_t hash = stable_hash(text);
    Slot& slot = slots_[find(text, hash)];
    if (slot.index < 0) {
      slot = {static_cast<uint32_t>(hash), static_cast<int32_t>(entries_.size())};
      entries_.push_back({std::string(text)});
    }
    return ++entries_[slot.index].count == 1;
  }

  /// -1 if it never came.
  int32_t index_of(std::string_view text) const { return slots_[find(text, stable_hash(text))].index; }

  const std::vector<Entry>& entries() const { return entries_; }

 private:
  struct Slot {
    uint32_t hash = 0;
    int32_t index = -1;
  };

  size_t find(std::string_view text, uint64_t hash) const {
    for (size_t at = hash;; ++at) {
      const Slot& slot = slots_[at & (slots_.size() - 1)];
      if (slot.index < 0 || (slot.hash == static_cast<uint32_t>(hash) && entries_[slot.index].text == text))
        return at & (slots_.size() - 1);
    }
  }

  void grow() {
    std::vector<Slot> larger(2 * slots_.size());
    for (const Slot& slot : slots_) {
      size_t at = slot.hash;
      while (slot.index >= 0 && larger[at & (larger.size() - 1)].index >= 0) ++at;
      if (slot.index >= 0) larger[at & (larger.size() - 1)] = slot;
    }
    slots_ = std::move(larger);
  }

  std::vector<Slot> slots_ = std::vector<Slot>(16);
  std::vector<Entry> entries_;
};

}  // namespace raylite::data
