#include "trainer/driver.hpp"

#include <csignal>

#include "actors/cluster.hpp"
#include "base/log.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "models/formats/safetensors.hpp"
#include "trainer/checkpointer.hpp"
#include "trainer/control.hpp"
#include "trainer/data_watch.hpp"
#include "trainer/loop.hpp"
#include "trainer/reports/time_summary.hpp"
#include "trainer/reports/timeline.hpp"
#include "trainer/resume.hpp"
#include "trainer/schedule.hpp"
#include "trainer/staffing.hpp"

namespace raylite::trainer {
namespace {

using Mode = Submission::Mode;

constexpr double for_ever = 1e9;

class Driver {
 public:
  explicit Driver(Runtime& runtime) : runtime_(runtime) {}

  int run() {
    try {
      prepare();
      finish(train_from_checkpoints());
      return 0;
    } catch (const std::exception& error) {
      emit(Event("error").set("message", error.what()));
      cluster_.note_job({.note = error.what()});
      return stop_signal_ ? exit_status_for_signal(*stop_signal_) : exit_status_for(error);
    }
  }

 private:
  void prepare() {
    submission_ = wire::decode<Submission>(runtime_.input());
    if (runtime_.restarts() > 0 && submission_.mode == Mode::fresh) submission_.mode = Mode::resume;
    job_ = parse_job(submission_.job_toml, "the submitted job", "/");
    plan_.only_evaluates = submission_.mode == Mode::evaluate;
    plan_.traces = submission_.traces;
    RunFolder& folder = folder_.emplace(submission_.out);
    const bool goes_on =
        plan_.only_evaluates || (submission_.mode == Mode::resume && RunFolder::trace_of_a_run(folder.path()));
    goes_on ? inherit_reading(job_, folder, plan_.only_evaluates) : RunFolder::check_is_free(folder.path());
    plan_.inputs = gather_inputs(job_, goes_on ? std::optional(folder.path()) : std::nullopt, cluster_);
    data_watch_.emplace(plan_.inputs);

    signals_.emplace(std::initializer_list<int>{SIGTERM, SIGINT});
    folder.claim();
    goes_on ? check_same_model(folder, plan_.inputs.model_json) : RunFolder::check_is_free(folder.path());
    if (goes_on && !plan_.only_evaluates) continue_recipe(job_, folder);

    options_ = staff(job_, runtime_.nodes(), runtime_.restarts() > 0 ? for_ever : submission_.wait_seconds);
    options_.on_event = [this](const Event& event) { take_event(event); };
    options_.on_formed = [this](const Lineup& lineup) { take_lineup(lineup); };
    options_.on_stranded = [this](const std::string& reason) { requeue(reason); };
    options_.wakeup_fd = signals_->fd();
    options_.on_wakeup = [this] { take_signal(); };
    settle_recipe(job_, {options_.min_workers, options_.workers});
    if (options_.gpus == 0) job_.train.threads = options_.cpus;
    if (options_.gpus == 0 && job_.train.precision != "float32")
      log::info("the CPU computes in float32, not {}", job_.train.precision);
    plan_.job_toml = to_toml(job_);
  }

  /// The group mends itself while any worker holds the state. The disk is for when none does, or a server is lost.
  std::vector<RankResult> train_from_checkpoints() {
    for (int restarts = 0;; ++restarts) {
      if (const auto saved = folder_->newest_checkpoint()) {
        plan_.checkpoint = cluster_.share(saved->path);
        plan_.first_step = saved->checkpoint.update.steps;
      } else if (plan_.only_evaluates) {
        plan_.inputs.weights = cluster_.share(folder_->weights_file());
        plan_.inputs.fresh_layer.clear();
      }
      const int64_t furthest_before = furthest_step_;
      replace_servers();
      try {
        auto results = group_.emplace(options_).run<train>(plan_);
        if (results.at(0).is_complete || !stop_reason_.empty() || saved_step_ != results[0].steps) return results;
        restarts = 0;
      } catch (const Error& error) {
        const auto loss = dynamic_cast<const StateLost*>(&error) != nullptr
                              ? std::optional(fmt::format("{}, and no other had its state", error.what()))
                              : lost_server();
        if (!loss) throw;
        if (furthest_step_ > furthest_before || saved_step_ > plan_.first_step) restarts = 0;
        if (restarts >= max_job_restarts || !stop_reason_.empty())
          throw Error("giving up after {} without progress: {}", counted(restarts, "restart"), *loss);
        restart_reason_ = *loss;
      }
      control_.reset();
      is_ending_ = false;
      options_.wait_seconds = for_ever;
    }
  }

  void replace_servers() {
    if (job_.train.strategy != Strategy::parameter_server || plan_.only_evaluates) return;
    for (const auto& server : plan_.servers) server.kill();
    plan_.servers = spawn_gang<ParameterServer>(job_.train.servers, {.placement = Placement::spread});
  }

  std::optional<std::string> lost_server() const try {
    for (const auto& server : plan_.servers) server.interrupt<&ParameterServer::ping>().get();
    return std::nullopt;
  } catch (const ActorLost& loss) {
    return loss.what();
  }

  void send_command(const Event& command) { group_->send_command(command.to_json()); }

  /// The ranks save a checkpoint and return.
  void end_training() {
    if (std::exchange(is_ending_, true)) return;
    send_command(Event("stop"));
    group_->accept_any_size();
  }

  void stop(std::string reason) {
    if (stop_reason_.empty()) stop_reason_ = std::move(reason);
    end_training();
  }

  /// Workers that only wait would lose their work with their nodes, and keep other jobs from the room that they hold.
  void requeue(const std::string& reason) {
    if (!is_ending_) restart_reason_ = reason;
    end_training();
  }

  Error stopped(std::string_view reason) const {
    return Error("{} after step {}; --resume goes on from {}", reason, saved_step_, last_checkpoint_.string());
  }

  void take_signal() {
    stop_signal_ = signals_->take();
    if (!control_)
      throw saved_step_ < 0 ? Error("cancelled before its {} step", has_started_ ? "next" : "first")
                            : stopped("cancelled");
    stop("cancelled");
  }

  void take_lineup(const Lineup& lineup) {
    if (std::exchange(is_waiting_, false)) cluster_.note_job({.note = ""});
    for (auto device = lineup.devices.begin(); const auto& member : lineup.members) {
      if (announced_.insert(member.id).second)
        log::info("{} runs on node {}, on {}", member.label(), member.node,
                  options_.gpus > 0 ? *device : counted(options_.cpus, "core"));
      ++device;
    }
    const std::string transport = lineup.choice.describe();
    if (lineup.members.size() > 1 && announced_.insert(transport).second) log::write(transport);
  }

  void take_event(Event event) {
    const int64_t request = event.whole("request");
    const int64_t step = event.whole("step");
    const std::string kind = event.erase("request").kind();
    furthest_step_ = std::max(furthest_step_, step);
    if (kind == "start") return take_start(event);
    if (kind == "spans") return take_spans(event);
    if (kind == "timing") times_.add(event);
    if (kind == "resize" && is_ending_) return;
    if (kind == "waiting") {
      is_waiting_ = true;
      cluster_.note_job({.note = event.text("message")});
    }
    if (const auto file = kind == "step" ? data_watch_->changed_file() : std::nullopt)
      stop(*file + " changed during the run, which stopped");
    if (kind == "eval" && request == 0 && std::exchange(evaluated_steps_[event.text("split")], step) == step)
      return;  // Repeated after a failure.
    if (kind == "checkpoint") save_checkpoint(event);
    if (event.kind() != "reply" && event.kind() != "refusal") emit(event);
    if (request != 0 && control_) control_->answer(request, event);
    if (event.kind() == "checkpoint") write_or_warn([&] { folder_->log_weights(last_checkpoint_); });
  }

  /// Every generation reports one.
  void take_start(Event& event) {
    const auto workers = group_->lineup().members.size();
    times_.forget_ranks();
    timeline_ = {};
    if (!control_) {
      control_.emplace(cluster_.network(), [this](const Event& command) { send_command(command); });
      cluster_.note_job({.control_address = control_->address()});
      if (has_started_) {
        emit(Event("resize").set("step", plan_.first_step).set("workers", workers).set("reason", restart_reason_));
        write_or_warn([&] { folder_->log_start(plan_.first_step); });
      }
    }
    if (std::exchange(has_started_, true)) return;
    if (!plan_.only_evaluates && plan_.first_step > event.whole("total_steps"))
      throw UsageError("the run is at step {}, already past this job's {}", plan_.first_step,
                       counted(event.whole("total_steps"), "step"));
    if (!plan_.only_evaluates) folder_->begin(plan_.job_toml, plan_.inputs.model_json, plan_.inputs.encoding_json);
    folder_->log_start(plan_.first_step);
    start_seconds_ = seconds_since(began_);
    emit(event.set("job", runtime_.job())
             .set("dataset", plan_.inputs.dataset)
             .set("preprocess", name_of(job_.data.preprocess.value()))
             .set("workers", workers)
             .set("device", options_.gpus > 0 ? "cuda" : "cpu")
             .set("collective", std::string(name_of(group_->lineup().choice.kind)))
             .set("resumed_from", plan_.checkpoint ? Event::Value(plan_.first_step) : Event::Value()));
  }

  void take_spans(const Event& spans) {
    if (!timeline_.add(spans)) return;
    plan_.traces = false;
    write_or_warn([&] {
      write_file(folder_->trace_file(), timeline_.to_json());
      emit(Event("trace")
               .set("path", folder_->trace_file().string())
               .set("steps", timeline_.steps())
               .set("table", timeline_.to_table()));
    });
  }

  /// Training goes on if one cannot be saved, since the next may be. Turns the event into a refusal then.
  void save_checkpoint(Event& event) {
    try {
      collect_checkpoint(event, [&](const fs::path& file) {
        last_checkpoint_ = folder_->save_checkpoint(event.whole("step"), file, job_.train.keep_checkpoints);
      });
      saved_step_ = event.whole("step");
      event.set("path", last_checkpoint_.string());
      cluster_.note_job({.checkpoint = fmt::format("{}:{}", wire::host_of(cluster_.access().agent_address),
                                                   last_checkpoint_.string())});
    } catch (const Error& error) {
      save_failure_ = fmt::format("cannot save the checkpoint of step {}: {}", event.whole("step"), error.what());
      log::warning("{}", save_failure_);
      event = Event("refusal").set("message", save_failure_);
    }
  }

  void finish(const std::vector<RankResult>& results) {
    const RankResult& first = results.at(0);
    if (!plan_.only_evaluates) {
      if (saved_step_ != first.steps) throw Error("{}", save_failure_);
      write_file(folder_->weights_file(), to_safetensors(Checkpoint::read(last_checkpoint_).take_weights()));
    }
    for (size_t rank = 1; rank < results.size(); ++rank) {
      if (results[rank].fingerprint != first.fingerprint)
        throw Error("rank {} ended with other weights than rank 0", rank);
    }
    if (plan_.traces) log::warning("no trace was written, as no step was traced on all ranks");
    if (!first.is_complete) throw stopped(stop_reason_);

    Event done("done");
    done.set("step", first.steps)
        .set("samples", first.samples)
        .set("seconds", seconds_since(began_))
        .set("samples_per_s", first.samples_per_s)
        .set("dataset", plan_.inputs.dataset)
        .set("identical_replicas", results.size());
    if (!plan_.only_evaluates) done.set("weights", folder_->weights_file().string());
    for (const auto& [name, score] : first.test_scores) done.set(name, score);
    if (first.best_step != 0) done.set("best_step", first.best_step);
    if (first.has_stopped_early) done.set("stopped_early", 1);
    if (const auto& choice = group_->lineup().choice; choice.is_fallback) done.set("note", choice.describe());
    times_.write_to(done.set("start_seconds", start_seconds_));
    emit(done);
  }

  void emit(const Event& event) {
    print_line(event.to_json());
    if (folder_) write_or_warn([&] { folder_->log_event(event); });
  }

  /// Reports are not worth stopping for, and the job's log still has the events.
  void write_or_warn(const std::function<void()>& write) {
    try {
      write();
    } catch (const Error& error) {
      if (announced_.insert(error.what()).second) log::warning("{}", error.what());
    }
  }

  Runtime& runtime_;
  actors::Cluster& cluster_ = actors::Cluster::current();
  Clock::time_point began_ = Clock::now();
  Submission submission_;
  Job job_;
  Plan plan_;
  std::optional<DataWatch> data_watch_;
  GroupOptions options_;
  std::optional<SignalQueue> signals_;
  std::optional<RunFolder> folder_;
  std::optional<WorkerGroup> group_;
  std::optional<ControlServer> control_;
  TimeSummary times_;
  Timeline timeline_;
  double start_seconds_ = 0;

  bool has_started_ = false;
  bool is_waiting_ = false;
  bool is_ending_ = false;
  std::set<std::string> announced_;
  int64_t furthest_step_ = 0;
  std::map<std::string, int64_t> evaluated_steps_;
  int64_t saved_step_ = -1;
  fs::path last_checkpoint_;
  std::string save_failure_;
  std::string restart_reason_;
  std::string stop_reason_;
  std::optional<int> stop_signal_;
};

}  // namespace

int drive(Runtime& runtime) { return Driver(runtime).run(); }

}  // namespace raylite::trainer
