#pragma once

#include <memory>

#include "base/device/device.hpp"
#include "collectives/endpoint.hpp"
#include "collectives/transport.hpp"

namespace raylite::collectives {

inline constexpr Millis default_timeout = 30min;

/// One rank's side of a group. All ranks must make the same calls in the same order, and each call checks that they
/// did. Results are bit-identical on all ranks. After an abort or a timeout the group is finished.
class Group {
 public:
  Group(Endpoint endpoint, int rank, const std::vector<Contact>& contacts, CollectiveKind kind,
        Millis timeout = default_timeout);

  int rank() const { return rank_; }
  int size() const { return size_; }

  void allreduce(Elements data, Reduce operation = Reduce::sum);
  void broadcast(Elements data, int root = 0);
  void barrier();

  /// Fails the current call and all later ones. Any thread may call it.
  void abort() { patience_.abort(); }

  /// A word that rides on every collective from now on, at no cost. Any thread may call it.
  void offer(uint32_t word) { offered_word_ = word; }
  /// The least word that any rank offered in the last collective, if there was one since this was last called.
  std::optional<uint32_t> take_agreed_word() { return std::exchange(agreed_word_, std::nullopt); }

 private:
  struct Header;

  /// Checks that all ranks make the same call, and returns their payloads.
  std::span<const std::string_view> agree(Header header, std::span<const std::byte> payload = {});
  bool is_small(const Elements& data) const;

  int rank_;
  int size_;
  Patience patience_;
  std::unique_ptr<Transport> transport_;
  std::atomic<uint32_t> offered_word_ = 0;
  std::optional<uint32_t> agreed_word_;
  std::vector<std::string_view> payloads_;
};

}  // namespace raylite::collectives
