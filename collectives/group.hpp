#pragma once

#include <functional>
#include <future>
#include <memory>
#include <mutex>

#include "base/device/device.hpp"
#include "collectives/endpoint.hpp"
#include "collectives/transport.hpp"

namespace raylite {
class SerialQueue;
}

namespace raylite::collectives {

class DeviceTransport;
class TcpLinks;

inline constexpr Millis default_timeout = 30min;

/// What allgather and alltoall return, on the same device as their input.
struct Gathered : Elements {
  Allocation memory;
  std::vector<size_t> counts;  ///< How many elements came from each rank.
};

/// One rank's side of a group. All ranks must make the same calls in the same order, and each call checks that they
/// did. Results are bit-identical on all ranks. After an abort or a timeout the group is finished.
///
/// Data may be in host memory or on the group's device. There the host may return early, and work that is queued on the
/// device afterwards sees the result.
class Group {
 public:
  Group(Endpoint endpoint, int rank, const std::vector<Contact>& contacts, CollectiveKind kind,
        Millis timeout = default_timeout, const Patience* parent = nullptr);
  ~Group();

  /// Finishes forming the group, which with NCCL takes all ranks and can be aborted. Returns what carries its data.
  const Choice& connect();

  int rank() const { return rank_; }
  int size() const { return size_; }

  void barrier();
  void allreduce(Elements data, Reduce operation = Reduce::sum);
  void broadcast(Elements data, int root = 0);
  /// Returns this rank's even share of the result, within `data`. The rest of `data` is left undefined.
  Elements reduce_scatter(Elements data, Reduce operation = Reduce::sum);
  /// All ranks' data in rank order. Lengths may differ.
  Gathered allgather(Elements data);
  /// Sends `counts[r]` elements of `data`, in turn, to each rank r.
  Gathered alltoall(Elements data, const std::vector<size_t>& counts);

  /// Takes a copy and does not wait, so two ranks can both send first. Only these two ranks take part.
  void send(Elements data, int peer);
  void receive(Elements data, int peer);

  /// The group of those that pass the same `color`, in their order here. This one must outlive it.
  std::unique_ptr<Group> split(int color);

  /// An operation that was started. Dropping it waits too, since the operation may use what is about to be freed.
  template <class Result>
  class Pending {
   public:
    Pending(Group& group, std::future<Result> finished) : group_(&group), finished_(std::move(finished)) {}
    Pending(Pending&&) noexcept = default;
    ~Pending() {
      if (!finished_.valid()) return;
      if (std::uncaught_exceptions() > 0) group_->abort();
      finished_.wait();
    }

    bool is_ready() const { return finished_.wait_for(0s) == std::future_status::ready; }
    Result get() {
      finished_.wait();
      group_->join_device();
      return finished_.get();
    }

   private:
    Group* group_;
    std::future<Result> finished_;
  };

  /// Runs `operation`, which makes calls on this group, in the background and in turn with all other calls. Leave its
  /// data alone until `get`. With a GPU it is queued at once, and runs beside what is queued on the device next.
  template <class Operation>
  auto start(Operation operation) {
    const auto task = std::make_shared<std::packaged_task<decltype(operation())()>>(std::move(operation));
    auto finished = task->get_future();
    enqueue([task] { (*task)(); });
    return Pending<decltype(operation())>(*this, std::move(finished));
  }

  /// Fails the current call and all later ones. Any thread may call this and the next two.
  void abort();
  /// Says that `abort` has returned on all ranks that are left, so that NCCL can be stopped safely.
  void confirm_abort() { patience_.confirm_abort(); }
  /// A word that rides on every collective from now on, at no cost.
  void offer(uint32_t word) { offered_word_ = word; }

  void on_long_wait(std::function<void()> callback) { patience_.on_long_wait = std::move(callback); }

  /// Waits for what is in flight, or after an abort gives it up. Destroying the group then waits for nothing.
  void wind_down();

  /// The least word that any rank offered in the last collective, if there was one since this was last called.
  std::optional<uint32_t> take_agreed_word();

 private:
  struct Call;
  using Payloads = std::span<const std::string_view>;

  // group.cpp
  void enqueue(std::function<void()> work);
  void await_turn();
  void join_device();
  void set_nccl(DeviceTransport* transport);
  /// Runs `step` on all ranks, and returns the first one's error, if any failed.
  std::optional<std::string> attempt_together(const std::function<void()>& step);

  // operations.cpp
  /// Checks that all ranks make the same call, and returns their payloads.
  Payloads agree(const Call& call, std::string_view payload = {});
  bool is_small(const Elements& data) const;
  bool uses_nccl(const Elements& data) const { return nccl_ && !data.device->is_host(); }
  void check_rank(int rank, std::string_view role) const;
  /// Runs `operation` on the data, or on a copy in pinned memory that then replaces it.
  void on_host(const Elements& data, const std::function<void(Bytes)>& operation);

  int rank_;
  int size_;
  Patience patience_;
  wire::Network& network_;
  Device& device_;
  Contact contact_;
  CollectiveKind asked_for_;
  Choice choice_;
  CollectiveKind host_kind_;
  std::unique_ptr<TcpLinks> links_;
  std::unique_ptr<Transport> transport_;
  std::mutex nccl_mutex_;  ///< Between `abort` and changes to the pointer.
  std::unique_ptr<DeviceTransport> nccl_;
  bool defers_joining_ = false;
  Allocation staging_;
  size_t staging_bytes_ = 0;
  std::atomic<uint32_t> offered_word_ = 0;
  std::optional<uint32_t> agreed_word_;
  std::vector<std::string_view> payloads_;
  std::unique_ptr<SerialQueue> background_;  ///< Last, since its work uses the rest.
};

}  // namespace raylite::collectives
