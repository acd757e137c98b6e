#pragma once

#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <utility>

#include "base/error.hpp"

namespace raylite::wire {

/// Where a message is written: a string, or from its first large piece on, memory that its owner may offer.
class Sink {
 public:
  static constexpr size_t large_bytes = 128 * 1024;

  explicit Sink(std::string start = {}, std::function<std::span<char>()> offer_room = {})
      : bytes_(std::move(start)), offer_room_(std::move(offer_room)) {}

  void write(const char* data, size_t size) {
    if (size >= large_bytes) prepare_for(size);
    if (!is_in_room()) {
      bytes_.append(data, size);
      return;
    }
    if (size > room_.size() - used_) throw Error("a message is over the limit of {} bytes", room_.size());
    std::memcpy(&room_[used_], data, size);
    used_ += size;
  }

  size_t size() const { return is_in_room() ? used_ : bytes_.size(); }
  bool is_in_room() const { return !room_.empty(); }

  /// All of it; or if it moved, its start.
  std::string take() { return std::move(bytes_); }

 private:
  void prepare_for(size_t size) {
    if (offer_room_) {
      room_ = std::exchange(offer_room_, {})();
      used_ = bytes_.copy(room_.data(), room_.size());
    }
    // With some to spare, or the next few bytes would copy it all again.
    if (!is_in_room()) bytes_.reserve(bytes_.size() + size + large_bytes);
  }

  std::string bytes_;
  std::function<std::span<char>()> offer_room_;
  std::span<char> room_;
  size_t used_ = 0;
};

}  // namespace raylite::wire
