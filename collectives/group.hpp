#pragma once

#include <memory>
#include <mutex>

#include "base/device/device.hpp"
#include "collectives/device_transport.hpp"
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

  /// Finishes forming the group, which with NCCL takes all ranks and can be aborted. Returns what carries its data.
  const Choice& connect();

  // Data may be in host memory or on the group's device. There the host may return early, and work that is queued on
  // the device afterwards sees the result.
  void allreduce(Elements data, Reduce operation = Reduce::sum);
  void broadcast(Elements data, int root = 0);
  void barrier();

  /// Starts an allreduce that may run beside what is queued on the device next. Leave the data alone until `finish`.
  void start_allreduce(Elements data, Reduce operation = Reduce::sum);
  /// Makes what follows wait for all that was started.
  void finish();

  /// Fails the current call and all later ones. Any thread may call it.
  void abort();
  /// Says that `abort` has returned on all ranks that are left, so that NCCL can be stopped safely.
  void confirm_abort() { patience_.confirm_abort(); }

  /// A word that rides on every collective from now on, at no cost. Any thread may call it.
  void offer(uint32_t word) { offered_word_ = word; }
  /// The least word that any rank offered in the last collective, if there was one since this was last called.
  std::optional<uint32_t> take_agreed_word() { return std::exchange(agreed_word_, std::nullopt); }

 private:
  struct Header;

  /// Checks that all ranks make the same call, and returns their payloads.
  std::span<const std::string_view> agree(Header header, std::span<const std::byte> payload = {});
  bool is_small(const Elements& data) const;
  bool uses_nccl(const Elements& data) const { return nccl_ && !data.device->is_host(); }
  void allreduce_on_host(const Elements& data, Reduce operation);
  void set_nccl(DeviceTransport* transport);
  void broadcast_on_host(const Elements& data, int root);
  /// Runs `operation` on the data, or on a copy in pinned memory that then replaces it.
  void on_host(const Elements& data, const std::function<void(const Elements&)>& operation);
  /// Runs `step` on all ranks, and returns the first one's error, if any failed.
  std::optional<std::string> attempt_together(const std::function<void()>& step);

  int rank_;
  int size_;
  Patience patience_;
  std::unique_ptr<Transport> transport_;
  Device& device_;
  Choice choice_;
  CollectiveKind host_kind_;
  bool may_fall_back_;
  std::string nccl_host_;
  std::mutex nccl_mutex_;  ///< Between `abort` and changes to the pointer.
  std::unique_ptr<DeviceTransport> nccl_;
  Allocation staging_;
  size_t staging_bytes_ = 0;
  std::atomic<uint32_t> offered_word_ = 0;
  std::optional<uint32_t> agreed_word_;
  std::vector<std::string_view> payloads_;
};

}  // namespace raylite::collectives
