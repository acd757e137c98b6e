#include "trainer/group/worker_group.hpp"

#include "trainer/group/coordinator.hpp"

namespace raylite {

WorkerGroup::WorkerGroup(GroupOptions options)
    : coordinator_(std::make_unique<group::Coordinator>(std::move(options))) {}
WorkerGroup::~WorkerGroup() = default;

void WorkerGroup::send_command(const std::string& command) { coordinator_->send_command(command); }
void WorkerGroup::accept_any_size() { coordinator_->accept_any_size(); }
const Lineup& WorkerGroup::lineup() const { return coordinator_->lineup(); }

std::vector<std::string> WorkerGroup::run_encoded(const std::string& function, const std::string& arguments) {
  return coordinator_->run(function, arguments);
}

}  // namespace raylite
