#include "cli/progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>

#include "base/environment.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "trainer/reports/activity.hpp"

namespace raylite::cli {
namespace {

std::string whole(const Event& event, std::string_view key) { return with_commas(std::llround(event.number(key))); }

std::string clock_time(double seconds) {
  const long total = std::lround(seconds);
  if (total < 3600) return fmt::format("{}:{:02}", total / 60, total % 60);
  return fmt::format("{}:{:02}:{:02}", total / 3600, total / 60 % 60, total % 60);
}

int terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

/// It must fit one line, or redrawing would scroll.
std::string with_bar(double fraction, const std::string& text) {
  const int room = terminal_width() - 1;
  const int cells = std::min(30, room - static_cast<int>(text.size()) - 3);
  if (cells < 5) return text.substr(0, room);
  const int filled = static_cast<int>(fraction * cells);
  return fmt::format("[{:=<{}}{:{}}] {}", "", filled, "", cells - filled, text);
}

std::string describe_start(const Event& start) {
  return fmt::format("{}: {} on {} ({} samples, preprocess {}), {} parameters, {} on {}", start.text("job"),
                     counted(start.whole("total_steps"), "step"), start.text("dataset"), whole(start, "train_samples"),
                     start.text("preprocess"), whole(start, "parameters"),
                     counted(std::lround(start.number("workers")), "worker"), start.text("device")) +
         (start.has("resumed_from") ? ", from step " + whole(start, "resumed_from") : "");
}

std::string rankings_in(const Event& event) {
  return (event.has("auc") ? fmt::format(", AUC {:.4f}", event.number("auc")) : "") +
         (event.has("map_at_12") ? fmt::format(", MAP@12 {:.4f}", event.number("map_at_12")) : "");
}

std::string describe_time(const Event& done) {
  if (!done.has("compute_seconds")) return "";
  std::vector<std::string> parts{fmt::format("start {:.1f} s", done.number("start_seconds"))};
  for (const char* activity : trainer::activity_names) {
    const double seconds = done.number(trainer::seconds_field(activity));
    if (const double percent = 100 * seconds / done.number("seconds"); percent >= 0.5)
      parts.push_back(fmt::format("{} {:.1f} s ({:.0f}%)", activity, seconds, percent));
  }
  return "\nTime: " + join(parts) + "." +
         (done.has("slow_rank") ? fmt::format("\nRank {}, on node {}, held the others up: its part of a step took "
                                              "{:.1f} times as long as theirs.",
                                              done.whole("slow_rank"), done.text("slow_node"), done.number("slowness"))
                                : "");
}

std::string describe_done(const Event& done) {
  std::string text =
      fmt::format("Trained on {} for {} in {:.1f} s, at {} samples/s.", done.text("dataset"),
                  counted(done.whole("step"), "step"), done.number("seconds"), whole(done, "samples_per_s"));
  if (!done.has("weights")) text = fmt::format("Evaluated step {} on {}.", whole(done, "step"), done.text("dataset"));
  text += describe_time(done);
  if (done.has("stopped_early")) text += "\nIt stopped early, as the validation score no longer improved.";
  if (done.has("best_step"))
    text += fmt::format("\nThe weights are those of step {}, which scored best.", whole(done, "best_step"));
  if (done.has("accuracy"))
    text += fmt::format("\nTest accuracy: {:.2f}%{}", 100 * done.number("accuracy"), rankings_in(done));
  if (done.text("dataset") == "mnist-sample") text += "\nThis is a bundled sample of 5,000 digits, not the full MNIST.";
  if (done.has("note")) text += "\nNote: " + done.text("note");
  return done.has("weights") ? text + "\nWeights: " + done.text("weights") : text;
}

}  // namespace

Progress::Progress(Style style, std::function<void(std::string_view)> print)
    : style_(style), print_(std::move(print)), has_bar_(style == Style::live && is_terminal(STDERR_FILENO)) {}

Progress::~Progress() { draw(""); }

void Progress::show(scheduler::Stream stream, std::string_view line) {
  if (stream == scheduler::Stream::messages) return show_message(std::string(line));
  const auto event = Event::from_json(line);
  if (style_ == Style::json || !event) show_result(line);
  if (!event) return;
  last_event_ = event->kind();
  if (style_ != Style::json || event->kind() == "error" || event->kind() == "waiting") show_event(*event);
}

void Progress::show_event(const Event& event) {
  if (event.kind() == "start" && event.has("total_steps")) {
    show_message(describe_start(start_.emplace(event)));
  } else if (event.kind() == "error") {
    if (event.has("exit_status")) stated_exit_status_ = event.whole("exit_status");
    bar_.clear();
    show_message("error: " + event.text("message"));
  } else if (event.kind() == "waiting" || (event.kind() == "restart" && event.has("message"))) {
    show_message(event.text("message"));
  } else if (event.kind() == "output" && event.has("text")) {
    show_result(fmt::format("[rank {}] {}", event.whole("rank"), event.text("text")));
  } else if (start_ && event.kind() == "step") {
    show_step(event);
  } else if (start_ && event.kind() == "eval") {
    show_message(fmt::format("epoch {}, step {}: {} loss {:.4f}, accuracy {:.2f}%{}{}", whole(event, "epoch"),
                             whole(event, "step"), event.text("split"), event.number("loss"),
                             100 * event.number("accuracy"), rankings_in(event),
                             event.has("best_step") ? ", with the best weights" : ""));
  } else if (start_ && event.kind() == "resize") {
    show_message(fmt::format("step {}: going on with {}: {}", whole(event, "step"),
                             counted(event.whole("workers"), "worker"), event.text("reason")));
  } else if (start_ && event.kind() == "checkpoint") {
    show_message(fmt::format("step {}: saved {}", whole(event, "step"), event.text("path")));
  } else if (start_ && event.kind() == "control") {
    const std::string value = event.has("learning_rate") ? fmt::format(" {}", event.number("learning_rate")) : "";
    show_message(fmt::format("step {}: {}{}", whole(event, "step"), event.text("action"), value));
  } else if (start_ && event.kind() == "trace") {
    show_message(fmt::format("traced {} into {}\n{}", counted(event.whole("steps"), "step"), event.text("path"),
                             event.text("table")));
  } else if (start_ && event.kind() == "done") {
    bar_.clear();
    show_result(describe_done(event));
  } else if (!start_ || event.kind() != "timing") {
    show_result(event.to_json());
  }
}

void Progress::show_step(const Event& event) {
  const Event& start = start_.value();
  const std::string text =
      fmt::format("step {}/{}  epoch {}  loss {:.4f}  {} samples/s", whole(event, "step"), whole(start, "total_steps"),
                  whole(event, "epoch"), event.number("loss"), whole(event, "samples_per_s"));
  if (!has_bar_) return show_message(text);
  const double fraction = event.number("step") / start.number("total_steps");
  const double seconds_left = (event.number("time") - start.number("time")) *
                              (start.number("total_steps") - event.number("step")) /
                              std::max(1.0, event.number("step") - start.number("resumed_from"));
  draw(bar_ = with_bar(fraction, fmt::format("{}  {} left", text, clock_time(seconds_left))));
}

void Progress::show_message(const std::string& line) {
  if (style_ == Style::transcript) return print_(line);
  draw("");
  log::write(line);
  draw(bar_);
}

void Progress::show_result(std::string_view line) {
  draw("");
  print_(line);
  draw(bar_);
}

void Progress::draw(const std::string& bar) const {
  if (has_bar_) fmt::print(stderr, "\r{}\033[K", bar);
}

}  // namespace raylite::cli
