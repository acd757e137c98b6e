// The communicator is non-blocking, because only then can it be aborted safely. All calls on it, the abort too, are
// made by the thread that owns the group; other threads only set flags.

#include <nccl.h>

#include <cstdlib>
#include <thread>

#include "base/bytes.hpp"
#include "base/device/cuda_device.hpp"
#include "base/wire/address.hpp"
#include "collectives/device_transport.hpp"

namespace raylite::collectives {
namespace {

constexpr Millis connect_timeout = 60s;
/// How long a rank that has failed by itself gives the driver to tell the others.
constexpr Millis peers_grace = 15s;

ncclDataType_t nccl_type(ElementType type) {
  return std::array{ncclFloat32, ncclFloat64, ncclFloat16, ncclBfloat16, ncclInt32, ncclInt64, ncclUint8}.at(
      static_cast<size_t>(type));
}

ncclRedOp_t nccl_operation(Reduce operation) {
  return std::array{ncclSum, ncclAvg, ncclMin, ncclMax, ncclProd}.at(static_cast<size_t>(operation));
}

class Nccl final : public DeviceTransport {
 public:
  Nccl(cuda::CudaDevice& device, const Patience& patience) : device_(device), patience_(patience) {}
  Nccl(const Nccl&) = delete;
  Nccl& operator=(const Nccl&) = delete;

  ~Nccl() override { wind_down(); }

  void wind_down() final {
    try {
      if (communicator_ != nullptr) device_.synchronize();  // Peers may still need this rank's last collective.
    } catch (const Error&) {                                // NOLINT(bugprone-empty-catch): the group is ending anyway.
    }
    abort();
  }

  std::string make_ticket() override {
    ncclUniqueId id{};
    if (const ncclResult_t result = ncclGetUniqueId(&id); result != ncclSuccess) fail(result);
    return std::string(bytes_of(id));
  }

  void connect(std::string_view ticket, int rank, int size) override {
    size_ = size;
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    device_.watch(stream_.get(), [this] { watch(); });
    deadline_ = Clock::now() + connect_timeout;
    settle(ncclCommInitRankConfig(&communicator_, size, take_front<ncclUniqueId>(ticket), rank, &config));
    // A network that does not work may show only now.
    const Allocation probe = device_.allocate(sizeof(float), Device::Use::local);
    allreduce({probe.get(), 1, ElementType::float32, device_}, Reduce::sum);
    device_.synchronize();
    is_connected_ = true;
  }

  void allreduce(const Elements& data, Reduce operation) override {
    begin();
    settle(ncclAllReduce(data.data, data.data, data.count, nccl_type(data.type), nccl_operation(operation),
                         communicator_, stream_.get()));
  }

  void broadcast(const Elements& data, int root) override {
    begin();
    settle(ncclBroadcast(data.data, data.data, data.count, nccl_type(data.type), root, communicator_, stream_.get()));
  }

  // NCCL's own versions of these three take only equal parts.

  void reduce_scatter(const Parts& parts, ElementType type, Reduce operation) override {
    for_each_rank_at_once([&](int owner) {
      const Bytes part = parts.of(owner);
      return ncclReduce(part.data(), part.data(), part.size() / size_of(type), nccl_type(type),
                        nccl_operation(operation), owner, communicator_, stream_.get());
    });
  }

  void allgather(Bytes own, const Parts& parts) override {
    for_each_rank_at_once([&](int owner) {
      return ncclBroadcast(own.data(), parts.of(owner).data(), parts.of(owner).size(), ncclUint8, owner, communicator_,
                           stream_.get());
    });
  }

  void alltoall(const Parts& outgoing, const Parts& incoming) override {
    for_each_rank_at_once([&](int peer) {
      const ncclResult_t sent =
          ncclSend(outgoing.of(peer).data(), outgoing.of(peer).size(), ncclUint8, peer, communicator_, stream_.get());
      if (sent != ncclSuccess && sent != ncclInProgress) return sent;
      return ncclRecv(incoming.of(peer).data(), incoming.of(peer).size(), ncclUint8, peer, communicator_,
                      stream_.get());
    });
  }

  void join() override { cuda::order(stream_.get(), device_.stream(), event_.get()); }

  void void_updates() override { *device_.abort_flag() = 1; }

 private:
  void for_each_rank_at_once(const auto& queue) {
    begin();
    ncclResult_t queued = ncclGroupStart();
    for (int rank = 0; rank < size_ && (queued == ncclSuccess || queued == ncclInProgress); ++rank)
      queued = queue(rank);
    const ncclResult_t launched = ncclGroupEnd();
    settle(queued == ncclSuccess || queued == ncclInProgress ? launched : queued);
  }

  void begin() {
    if (communicator_ == nullptr) throw CollectiveError("the collective was aborted");
    if (is_connected_) deadline_ = Clock::now() + patience_.timeout();
    cuda::order(device_.stream(), stream_.get(), event_.get());
  }

  ncclResult_t state() const {
    ncclResult_t state = ncclSuccess;
    const ncclResult_t asked = ncclCommGetAsyncError(communicator_, &state);
    return asked == ncclSuccess ? state : asked;
  }

  /// Until a call has settled, its kernel may not be on the stream, so nothing may be ordered after it.
  void settle(ncclResult_t result) {
    for (; result == ncclInProgress; result = state()) {
      give_up_if_told();
      std::this_thread::yield();
    }
    if (result != ncclSuccess) fail(result);
  }

  /// Runs while the host waits for the device.
  void watch() {
    if (const ncclResult_t result = state(); result != ncclSuccess && result != ncclInProgress) fail(result);
    if (cudaStreamQuery(stream_.get()) == cudaErrorNotReady) give_up_if_told();
  }

  void give_up_if_told() {
    const bool is_late = Clock::now() > deadline_;
    if (!is_late && !patience_.is_aborted()) return;
    abort();
    throw CollectiveError("{}", is_late ? "NCCL did not finish in time" : "the collective was aborted");
  }

  [[noreturn]] void fail(ncclResult_t result) {
    const std::string detail = ncclGetLastError(communicator_);
    abort();
    throw CollectiveError("NCCL failed: {}{}{}", ncclGetErrorString(result), detail.empty() ? "" : ": ", detail);
  }

  /// An aborted kernel ends as if it had succeeded, and can make its neighbours' do so too, with updates already queued
  /// behind them. So all ranks must have voided those before any aborts.
  void abort() {
    if (communicator_ != nullptr) {
      void_updates();
      const auto limit = Clock::now() + (is_connected_ ? peers_grace : 0ms);
      while (cudaStreamQuery(stream_.get()) == cudaErrorNotReady && !patience_.have_all_aborted() &&
             Clock::now() < limit) {
        std::this_thread::sleep_for(100us);
      }
      ncclCommAbort(std::exchange(communicator_, nullptr));
    }
    cudaStreamSynchronize(stream_.get());
    cudaStreamSynchronize(device_.stream());
    *device_.abort_flag() = 0;
    device_.unwatch(stream_.get());
  }

  cuda::CudaDevice& device_;
  const Patience& patience_;
  cuda::Owned<cudaStream_t> stream_ = cuda::make_stream(true);
  cuda::Owned<cudaEvent_t> event_ = cuda::make_event();
  ncclComm_t communicator_ = nullptr;
  int size_ = 0;
  bool is_connected_ = false;
  Clock::time_point deadline_;
};

}  // namespace

DeviceTransport* raylite_nccl_transport(Device& device, const char* host, const Patience& patience) {
  // NCCL has no authentication, so it gets no listener that it does not need.
  setenv("NCCL_RAS_ENABLE", "0", 0);
  setenv("NCCL_SOCKET_IFNAME", ("=" + wire::interface_of(host)).c_str(), 0);
  // All connections open at the start, where a failure can still fall back.
  setenv("NCCL_RUNTIME_CONNECT", "0", 0);
  return new Nccl(static_cast<cuda::CudaDevice&>(device), patience);
}

}  // namespace raylite::collectives
