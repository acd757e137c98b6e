#include "scheduler/agent/children.hpp"

#include <algorithm>
#include <csignal>

#include "base/environment.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "base/wire/codec.hpp"
#include "scheduler/agent/cores.hpp"

namespace raylite::scheduler {
namespace {

constexpr Millis startup_deadline = 60s;
constexpr size_t last_output_bytes = 400;

/// The whole lines among them, on one line and without their prefixes.
std::string quote_last_lines(std::string_view output) {
  if (output.size() == last_output_bytes) output.remove_prefix(output.find('\n') + 1);
  std::vector<std::string> lines;
  for (size_t end = 0; (end = output.find('\n')) != std::string_view::npos; output.remove_prefix(end + 1)) {
    const std::string_view line = output.substr(0, end);
    lines.emplace_back(line.substr(std::min(line.size(), line.find("] ") + 2)));
  }
  return lines.empty() ? "" : fmt::format(" after printing \"{}\"", join(lines, " / "));
}

}  // namespace

Children::Children(Access access, const std::vector<Gpu>& gpus, const store::Store& store, LogSink log_sink)
    : access_(std::move(access)), store_(store), log_sink_(std::move(log_sink)), cores_(usable_cores()) {
  for (const Gpu& gpu : gpus) gpus_.emplace_back(gpu.id, false);
}

/// The head counts GPUs too, but after a partition it may not know of a process that still holds one.
bool Children::take_gpus(Child& child) {
  const auto needed = static_cast<size_t>(child.launch.resources.gpus);
  if (std::cmp_less(std::ranges::count(gpus_, false, [](const auto& gpu) { return gpu.second; }), needed)) return false;
  for (auto& [id, is_taken] : gpus_) {
    if (child.gpus.size() < needed && !std::exchange(is_taken, true)) child.gpus.push_back(id);
  }
  return true;
}

void Children::start(Launch launch) {
  const auto [entry, is_new] = children_.try_emplace(launch.id);
  if (!is_new) return;
  Child& child = entry->second;
  const store::Blob& file = launch.program.executable;
  const bool is_own = file.origin.empty();
  // A download gets a thread, so that heartbeats go on meanwhile.
  child.executable = std::async(is_own || file.is_here() ? std::launch::deferred : std::launch::async,
                                [=, this] { return is_own ? installed_file(file.path) : store_.fetch(file); });
  child.report.id = launch.id;
  unstarted_.insert(launch.id);
  child.launch = std::move(launch);
}

bool Children::start_ready(Millis now) {
  std::erase_if(unstarted_, [&](const std::string& id) {
    Child& child = children_.at(id);
    if (child.executable.wait_for(0s) == std::future_status::timeout) return false;
    if (!child.stopping && !take_gpus(child)) return false;
    try {
      if (child.stopping) throw Error("it was stopped");
      execute(child, child.executable.get());
      if (child.launch.actor) child.deadline = now + startup_deadline;
    } catch (const std::exception& error) {
      mark_ended(child, exit_failed, fmt::format("did not start: {}", error.what()));
    }
    return true;
  });
  return !unstarted_.empty();
}

void Children::execute(Child& child, const fs::path& executable) {
  const Launch& launch = child.launch;
  const auto open_stream = [&](Stream stream) {
    const std::string label = launch.actor ? fmt::format("[{}] ", launch.actor->label()) : "";
    return outputs_.open(static_cast<char>(stream) + label, [this, address = launch.log_address, job = launch.job,
                                                             last = child.last_output](std::string lines) {
      *last += std::string_view(lines).substr(lines.size() - std::min(lines.size(), last_output_bytes));
      last->erase(0, last->size() - std::min(last->size(), last_output_bytes));
      log_sink_(address, job, std::move(lines));
    });
  };
  const Descriptor messages = open_stream(Stream::messages);
  const Descriptor results = launch.actor ? Descriptor() : open_stream(Stream::results);

  Command command{.arguments = launch.program.arguments,
                  .environment = launch.program.environment,
                  .input = wire::encode(Assignment{launch, access_}),
                  .folder = launch.program.folder,
                  .output_fd = results ? results.get() : messages.get(),
                  .error_fd = messages.get(),
                  .signal_when_orphaned = SIGKILL};
  command.arguments.insert(command.arguments.begin(), executable);
  command.environment[Assignment::marker_variable] = "1";
  if (launch.actor) {
    command.environment["OMP_NUM_THREADS"] = std::to_string(std::clamp(launch.resources.cpus, 1, cores_));
    command.environment["CUDA_VISIBLE_DEVICES"] = join(child.gpus, ",");
  }
  child.report.pid = child.process.emplace(command).pid();
  child.launch.input = {};
}

void Children::stop(const std::string& id, Millis now) {
  const auto [entry, is_unknown] = children_.try_emplace(id);
  Child& child = entry->second;
  if (is_unknown) {  // The order to start it was lost. The record keeps a late copy from starting it.
    child.report.id = id;
    return mark_ended(child, exit_failed, "did not start");
  }
  if (std::exchange(child.stopping, true) || !child.process) return;
  child.process->signal(child.launch.actor ? SIGKILL : SIGTERM);
  child.deadline = now + cancel_grace;
}

void Children::forget(const std::string& id) {
  if (const auto child = children_.find(id); child != children_.end() && child->second.report.exit_status) {
    changed_.erase(id);
    children_.erase(child);
  }
}

void Children::hear(const Heartbeat& heartbeat, Millis now) {
  const auto found = children_.find(heartbeat.process);
  if (found == children_.end() || !found->second.process) return;
  Child& child = found->second;
  child.deadline = now + heartbeat_deadline;
  if (!std::exchange(child.report.addresses, heartbeat.addresses)) changed_.insert(heartbeat.process);
}

void Children::stop_driver(const std::string& job, Millis now) {
  for (auto& [id, child] : children_) {
    if (!child.launch.actor && child.launch.job == job) stop(id, now);
  }
}

bool Children::wind_down(Millis now, bool hurries) {
  if (!leaving_since_) leaving_since_ = now;
  const bool spares_ranks = !hurries && now < *leaving_since_ + leaving_grace;
  for (const bool workers : {false, true}) {
    bool any_left = false;
    for (auto& [id, child] : children_) {
      if (child.report.exit_status || child.launch.actor.has_value() != workers) continue;
      if (!(spares_ranks && workers && child.launch.actor->rank)) stop(id, now);
      any_left = true;
    }
    if (any_left) return false;
  }
  return true;
}

void Children::kill_overdue(Millis now) {
  for (auto& [id, child] : children_) {
    if (!child.process || !child.deadline || now < *child.deadline) continue;
    child.report.reason = child.stopping ? "did not stop in time and was killed" : "stopped answering and was killed";
    child.process->signal(SIGKILL);
  }
}

void Children::collect_ended() {
  for (auto& [id, child] : children_) {
    const auto status = child.process ? child.process->poll() : std::nullopt;
    if (!status) continue;
    // Its last words must reach the log before the news of its end. The bound is for others that print without end.
    for (int round = 0; round < 4 && outputs_.read_ready(); ++round) continue;
    const std::string reason = child.report.reason.empty() ? status->description : child.report.reason;
    mark_ended(child, status->code, reason + (child.launch.actor ? quote_last_lines(*child.last_output) : ""));
  }
}

void Children::mark_ended(Child& child, int exit_status, std::string reason) {
  if (!child.stopping && exit_status != 0) log::info("process {} {}", child.report.id, reason);
  child.process.reset();
  for (auto& [id, is_taken] : gpus_) is_taken = is_taken && std::ranges::count(child.gpus, id) == 0;
  child.report.exit_status = exit_status;
  child.report.reason = std::move(reason);
  child.report.was_stopped = child.stopping;
  if (const Launch& launch = child.launch; !launch.actor && !launch.job.empty()) {
    log_sink_(launch.log_address, launch.job, fmt::format("{}{}\n", static_cast<char>(Stream::end), exit_status));
  }
  changed_.insert(child.report.id);
}

std::vector<ProcessReport> Children::take_reports(bool all) {
  std::vector<ProcessReport> reports;
  if (all) {
    for (const auto& [id, child] : children_) reports.push_back(child.report);
  } else {
    for (const std::string& id : changed_) reports.push_back(children_.at(id).report);
  }
  changed_.clear();
  return reports;
}

}  // namespace raylite::scheduler
