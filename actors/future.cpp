#include "actors/future.hpp"

#include "actors/link.hpp"

namespace raylite::actors {

bool Call::is_settled() const { return outcome_->is_settled; }

bool Call::is_actor_leaving() const { return link_->is_leaving(); }

bool Call::is_ready() const { return wait_any(std::array{this}, Clock::now()).has_value(); }

std::string_view Call::result(Clock::time_point deadline) const {
  if (!is_settled() && !Link::wait(std::array{link_.get()}, [this] { return is_settled(); }, deadline)) {
    throw TimedOut("{} did not answer in time", link_->info().label());
  }
  if (outcome_->failure) std::rethrow_exception(outcome_->failure);
  return outcome_->result;
}

std::vector<std::string> Call::take_streamed() const { return link_->take_streamed(*outcome_); }

std::optional<size_t> Call::wait_any(std::span<const Call* const> calls, Clock::time_point deadline, int wakeup_fd,
                                     const std::function<bool()>& on_wake) {
  std::optional<size_t> ready;
  const auto find_ready = [&] {
    const auto found = std::ranges::find_if(calls, &Call::is_settled);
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

Settler::Settler() : call_(std::make_shared<Link>(nullptr, "promise"), std::make_shared<Outcome>()) {}

Settler::~Settler() {
  if (!call_.outcome_->is_settled) fail("a promise was dropped before it was fulfilled");
}

void Settler::succeed(std::string encoded) const { call_.link_->settle(*call_.outcome_, std::move(encoded), nullptr); }

void Settler::fail(const std::string& message) const {
  call_.link_->settle(*call_.outcome_, {}, std::make_exception_ptr(ActorThrew("{}", message)));
}

}  // namespace raylite::actors
