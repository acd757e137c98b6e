#pragma once

#include "collectives/tcp_links.hpp"

namespace raylite::collectives {

/// Each rank sends only to the next. A part goes once around the ring, so each link carries (n - 1) / n of the buffer
/// however many ranks there are. Parts travel in chunks that are passed on as they arrive, so all links work at once.
class Ring : public Transport {
 public:
  /// Over those of the links' ranks that are `members`, in that order.
  Ring(TcpLinks& links, std::vector<int> members);

  std::span<const std::string_view> share_notes(std::string_view header, std::string_view payload) override;
  void reduce_scatter(const Parts& parts, const Reduction& reduction) override;
  void allgather(const Parts& parts) override;
  void alltoall(const Parts& outgoing, const Parts& incoming, size_t longest) override;
  void allreduce(Bytes data, const Reduction& reduction) override;

 private:
  int member_ahead(int distance) const { return members_[ahead(distance)]; }
  void circulate(const Parts& parts, int first, int steps, const auto& take_in);

  TcpLinks& links_;
  std::vector<int> members_;
  std::string held_;
  std::vector<std::string_view> notes_;
};

}  // namespace raylite::collectives
