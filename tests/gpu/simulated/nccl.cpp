// Ranks meet in a folder. A call writes this rank's data there and stays in progress until all ranks' data is there.

#include <nccl.h>

#include <cstring>

#include "base/device/element_type.hpp"
#include "base/files.hpp"
#include "base/wire/codec.hpp"
#include "tests/gpu/simulated/simulated.hpp"

using namespace raylite;

struct ncclComm {
  using Contributions = std::vector<std::string>;

  fs::path folder;
  int rank = 0;
  int size = 0;
  int calls = 0;
  std::vector<std::string> offered;
  std::vector<std::function<void(const Contributions&)>> completions;
  bool is_in_progress = false;

  fs::path file(int call, int of_rank) const { return folder / (std::to_string(call) + "-" + std::to_string(of_rank)); }

  /// Operations in a group are matched between ranks by their order.
  ncclResult_t add(const void* data, size_t bytes, std::function<void(const Contributions&)> when_all_are_there) {
    if (is_in_progress) return ncclInvalidUsage;
    offered.push_back(bytes == 0 ? "" : std::string(static_cast<const char*>(data), bytes));
    completions.push_back(std::move(when_all_are_there));
    grouped = this;
    return is_grouping ? ncclSuccess : launch();
  }

  ncclResult_t launch() {
    write_file(file(++calls, rank), wire::encode(std::exchange(offered, {})));
    fs::remove(file(calls - 2, rank));
    is_in_progress = true;
    return ncclInProgress;
  }

  /// What a rank gave to each operation.
  Contributions offered_by(int peer) const { return wire::decode<Contributions>(read_file(file(calls, peer))); }

  ncclResult_t poll() {
    for (int peer = 0; is_in_progress && peer < size; ++peer) {
      if (!fs::exists(file(calls, peer))) return ncclInProgress;
    }
    is_in_progress = false;
    for (size_t index = 0; const auto& complete : std::exchange(completions, {})) {
      Contributions all;
      for (int peer = 0; peer < size; ++peer) all.push_back(offered_by(peer).at(index));
      complete(all);
      ++index;
    }
    return ncclSuccess;
  }

  static inline bool is_grouping = false;
  static inline ncclComm* grouped = nullptr;
};

namespace {

ElementType own_type(ncclDataType_t type) {
  switch (type) {
    case ncclFloat32: return ElementType::float32;
    case ncclFloat64: return ElementType::float64;
    case ncclFloat16: return ElementType::float16;
    case ncclBfloat16: return ElementType::bfloat16;
    case ncclInt32: return ElementType::int32;
    case ncclInt64: return ElementType::int64;
    default: return ElementType::uint8;
  }
}

void reduce(const ncclComm::Contributions& all, size_t first, size_t count, ncclDataType_t type, ncclRedOp_t operation,
            void* result) {
  with_element_type(own_type(type), [&]<class T>(T) {
    for (size_t i = 0; i < count; ++i) {
      const auto of = [&](size_t rank) { return reinterpret_cast<const T*>(all[rank].data())[first + i]; };
      T total = of(0);
      for (size_t rank = 1; rank < all.size(); ++rank) {
        if (operation == ncclSum || operation == ncclAvg) total = static_cast<T>(total + of(rank));
        if (operation == ncclProd) total = static_cast<T>(total * of(rank));
        if (operation == ncclMin ? of(rank) < total : operation == ncclMax && of(rank) > total) total = of(rank);
      }
      static_cast<T*>(result)[i] = operation == ncclAvg ? static_cast<T>(total / static_cast<int>(all.size())) : total;
    }
  });
}

}  // namespace

const char* ncclGetErrorString(ncclResult_t) { return "simulated error"; }
const char* ncclGetLastError(ncclComm_t) { return ""; }

ncclResult_t ncclGetVersion(int* version) {
  *version = NCCL_VERSION_CODE;
  return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  make_temporary_folder().string().copy(id->internal, sizeof id->internal - 1);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* communicator, int size, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  if (config->blocking != 0 || simulated::setting("SIMULATED_NCCL_FAILS", 0) != 0) return ncclSystemError;
  *communicator = new ncclComm{id.internal, rank, size};
  return (*communicator)->add("", 0, [](const auto&) {});
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t communicator, ncclResult_t* state) {
  *state = communicator->poll();
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t communicator) {
  delete communicator;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t type, ncclRedOp_t operation,
                           ncclComm_t communicator, cudaStream_t) {
  return communicator->add(from, count * size_of(own_type(type)),
                           [=](const auto& all) { reduce(all, 0, count, type, operation, to); });
}

ncclResult_t ncclBroadcast(const void* from, void* to, size_t count, ncclDataType_t type, int root,
                           ncclComm_t communicator, cudaStream_t) {
  const size_t bytes = count * size_of(own_type(type));
  return communicator->add(from, communicator->rank == root ? bytes : 0,
                           [=](const auto& all) { all[root].copy(static_cast<char*>(to), bytes); });
}

ncclResult_t ncclReduce(const void* from, void* to, size_t count, ncclDataType_t type, ncclRedOp_t operation, int root,
                        ncclComm_t communicator, cudaStream_t) {
  return communicator->add(from, count * size_of(own_type(type)), [=](const auto& all) {
    if (communicator->rank == root) reduce(all, 0, count, type, operation, to);
  });
}

// These two rely on each rank sending to and receiving from every rank in turn.

ncclResult_t ncclSend(const void* from, size_t bytes, ncclDataType_t, int, ncclComm_t communicator, cudaStream_t) {
  return communicator->add(from, bytes, [](const auto&) {});
}

ncclResult_t ncclRecv(void* to, size_t bytes, ncclDataType_t, int peer, ncclComm_t communicator, cudaStream_t) {
  return communicator->add(nullptr, 0, [=](const auto&) {
    communicator->offered_by(peer).at(2 * communicator->rank).copy(static_cast<char*>(to), bytes);
  });
}

ncclResult_t ncclGroupStart() {
  ncclComm::is_grouping = true;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  ncclComm::is_grouping = false;
  return ncclComm::grouped->launch();
}
