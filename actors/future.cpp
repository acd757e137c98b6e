#include "actors/future.hpp"

#include "actors/call_format.hpp"
#include "actors/link.hpp"

namespace raylite::actors {

bool Call::is_ready() const { return wait_any(std::array{this}, Clock::now()).has_value(); }

std::string_view Call::result(std::optional<Millis> timeout) const {
  const auto is_settled = [this] { return outcome_->is_settled.load(); };
  if (!is_settled() && !Link::wait(std::array{link_.get()}, is_settled, timeout ? Clock::now() + *timeout : never)) {
    throw TimedOut("{} did not answer within {} ms", link_->info().label(), timeout.value_or(0ms).count());
  }
  if (!outcome_->reply) std::rethrow_exception(outcome_->failure);
  return outcome_->reply->bytes().substr(sizeof(ReplyHeader));
}

std::vector<std::string> Call::take_streamed() const { return link_->take_streamed(*outcome_); }

std::optional<size_t> Call::wait_any(std::span<const Call* const> calls, Clock::time_point deadline, int wakeup_fd,
                                     const std::function<bool()>& on_wake) {
  std::optional<size_t> ready;
  const auto find_ready = [&] {
    const auto found = std::ranges::find_if(calls, [](const Call* call) { return call->outcome_->is_settled.load(); });
    if (found != calls.end()) ready = found - calls.begin();
    return ready.has_value();
  };
  if (find_ready()) return ready;

  std::vector<Link*> links;
  for (const Call* call : calls) links.push_back(call->link_.get());
  std::ranges::sort(links);
  links.erase(std::unique(links.begin(), links.end()), links.end());
  Link::wait(links, [&] { return find_ready() || (on_wake && on_wake()); }, deadline, wakeup_fd);
  return ready;
}

}  // namespace raylite::actors
