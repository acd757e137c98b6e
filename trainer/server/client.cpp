#include "trainer/server/client.hpp"

#include "base/bytes.hpp"
#include "base/serial_queue.hpp"
#include "models/cpu/simd.hpp"
#include "trainer/server/sharding.hpp"

namespace raylite::trainer {
namespace {

class Client final : public Exchange {
 public:
  Client(Servers servers, int staleness, Rank& rank, Replica& replica, Timekeeper& time)
      : servers_(std::move(servers)),
        staleness_(staleness),
        generation_(rank.generation()),
        group_(rank.collectives()),
        replica_(replica),
        time_(time),
        shards_(shard(replica.table(), servers_.size())) {
    if (group_.rank() == 0) take_over_servers();
    group_.broadcast(State::value(state_));
    step_ = state_.steps;
    replica_.set_update_state(state_);
  }

  bool needs_whole_step() const override { return false; }
  bool runs_ahead() const override { return staleness_ > 0; }

  void take_step(Samples& samples, const Batch& batch, const std::vector<float>& learning_rates) override {
    time_.during(Activity::communication, "wait for slower ranks", [&] { await_verdicts(staleness_); });
    replica_.touch(samples);
    time_.during(Activity::communication, "pull", [&] { pull(); });
    replica_.compute_gradients(samples, batch);
    time_.during(Activity::communication, "push", [&] { push(learning_rates); });
  }

  void settle() override { await_verdicts(0); }

  void refresh(Depth depth) override {
    if (fresh_ >= std::pair(step_, depth)) return;
    for (size_t server = 0; server < servers_.size(); ++server) {
      for (size_t piece = 0; const Shard& shard : shards_[server]) {
        for (int array = 0; array <= (depth == Depth::all ? replica_.slots_of(*shard.parameter) : 0); ++array)
          array_of(shard, array)
              .assign(servers_[server].call<&ParameterServer::read>(generation_, untold_, piece, array).get().data());
        ++piece;
      }
    }
    fresh_ = {step_, depth};
  }

 private:
  /// What the ranks sum once their pushes have arrived.
  struct Totals {
    std::array<float, graph::score_count> scores;
    float unsound_ranks;
  };

  struct Undecided {
    Verdict verdict;
    std::future<Totals> totals;
  };

  /// A shard's touched rows, and where each one's numbers are among the row gradients.
  struct Selection {
    std::vector<uint32_t> rows;
    std::vector<size_t> places;
  };

  Elements array_of(const Shard& shard, int array) const {
    return (array == 0 ? replica_.weights() : replica_.slot(array - 1)).slice(shard.offset(), shard.size());
  }

  /// The last generation may have ended when only some servers had heard of a step.
  void take_over_servers() {
    Verdicts latest;
    bool is_any_empty = false;
    for (const auto& server : servers_) {
      Verdicts known = server.call<&ParameterServer::fence>(generation_).get();
      is_any_empty = is_any_empty || known.empty();
      if (!known.empty() && (latest.empty() || known.back().step > latest.back().step)) latest = std::move(known);
    }
    if (is_any_empty) latest = {load_servers()};
    for (const auto& server : servers_) server.call<&ParameterServer::restart>(generation_, latest).get();
    std::string_view bytes = latest.back().state;
    state_ = take_front<UpdateState>(bytes);
  }

  Verdict load_servers() {
    const UpdateState state = replica_.update_state();
    Verdict start{state.steps, std::string(bytes_of(state))};
    std::vector<std::string> optimizers;
    for (const Optimizer& optimizer : replica_.optimizers()) optimizers.emplace_back(bytes_of(optimizer));
    for (size_t server = 0; server < servers_.size(); ++server) {
      std::vector<Piece> pieces;
      for (const Shard& shard : shards_[server]) {
        const graph::Parameter& parameter = *shard.parameter;
        const auto kind = shard.is_table()
                              ? Piece::Kind::table
                              : (parameter.role == graph::Role::averaged ? Piece::Kind::average : Piece::Kind::dense);
        pieces.push_back({kind, static_cast<uint32_t>(shard.width), parameter.group, parameter.momentum, shard.size(),
                          1 + replica_.slots_of(parameter)});
      }
      servers_[server].call<&ParameterServer::define>(generation_, pieces, optimizers).get();
      for (size_t piece = 0; piece < pieces.size(); ++piece) {
        for (int array = 0; array < pieces[piece].arrays; ++array)
          servers_[server]
              .call<&ParameterServer::write>(generation_, piece, array,
                                             array_of(shards_[server][piece], array).to_vector<float>())
              .get();
      }
    }
    return start;
  }

  Selection select(const Shard& shard) const {
    Selection selection;
    if (!shard.is_table()) return selection;
    const std::span words = replica_.touched().words();
    const auto part = graph::Touched{words.data()}.part(shard.table);
    for (size_t place = 0; place < part.rows; ++place) {
      if (const size_t row = words[part.first_row + place] - shard.first_row; row < shard.rows) {
        selection.rows.push_back(row);
        selection.places.push_back(part.first_value + place * shard.width);
      }
    }
    return selection;
  }

  void pull() {
    selections_.assign(servers_.size(), {});
    std::vector<Future<std::vector<std::vector<float>>>> answers;
    for (size_t server = 0; server < servers_.size(); ++server) {
      std::vector<std::vector<uint32_t>> rows;
      for (const Shard& shard : shards_[server]) rows.push_back(selections_[server].emplace_back(select(shard)).rows);
      answers.push_back(servers_[server].call<&ParameterServer::pull>(generation_, untold_, rows));
    }
    untold_.clear();
    std::vector<float> row_values(replica_.row_gradients().count);
    for (size_t server = 0; server < servers_.size(); ++server) {
      for (size_t piece = 0; const std::vector<float>& values : answers[server].get()) {
        const Shard& shard = shards_[server][piece];
        if (!shard.is_table()) array_of(shard, 0).assign(values.data());
        for (size_t row = 0; const size_t place : selections_[server][piece].places)
          std::copy_n(&values[row++ * shard.width], shard.width, &row_values[place]);
        ++piece;
      }
    }
    if (row_values.empty()) return;
    replica_.row_gradients().assign(row_values.data());
    replica_.place_rows();
  }

  void push(const std::vector<float>& learning_rates) {
    const auto row_values = replica_.row_gradients().to_vector<float>();
    const Scores scores = replica_.training_scores();
    bool is_sound = std::isfinite(scores.loss);
    std::vector<Future<void>> arrivals;
    ++step_;
    for (size_t server = 0; server < servers_.size(); ++server) {
      std::vector<Share> shares;
      for (auto selection = selections_[server].begin(); const Shard& shard : shards_[server]) {
        auto& [rows, values] = shares.emplace_back(Share{std::move(selection->rows)});
        if (!shard.is_table()) values = replica_.gradients().slice(shard.offset(), shard.size()).to_vector<float>();
        for (const size_t place : (selection++)->places)
          values.insert(values.end(), &row_values[place], &row_values[place] + shard.width);
        if (state_.loss_scale != 1 && shard.parameter->role != graph::Role::averaged) {
          for (float& value : values) value /= state_.loss_scale;
        }
        is_sound = is_sound && cpu::simd::all_finite(values);
      }
      arrivals.push_back(servers_[server].call<&ParameterServer::push>(generation_, step_, group_.rank(), shares));
    }

    const Totals own{{static_cast<float>(scores.loss), static_cast<float>(scores.accuracy)}, is_sound ? 0.0F : 1.0F};
    const auto agree = std::make_shared<std::packaged_task<Totals()>>([this, arrivals, own] {
      for (const auto& arrival : arrivals) arrival.get();
      auto numbers = std::bit_cast<std::array<float, graph::score_count + 1>>(own);
      group_.allreduce(numbers);
      return std::bit_cast<Totals>(numbers);
    });
    undecided_.push_back({{step_, {}, learning_rates}, agree->get_future()});
    runs_ahead() ? background_.push([agree] { (*agree)(); }) : (*agree)();
  }

  /// Takes those that are there, and waits until at most `most_left` are not.
  void await_verdicts(size_t most_left) {
    for (; !undecided_.empty() &&
           (undecided_.size() > most_left || undecided_[0].totals.wait_for(0s) == std::future_status::ready);
         undecided_.pop_front()) {
      const Totals totals = undecided_[0].totals.get();
      state_.saw_non_finite = totals.unsound_ranks > 0 ? 1 : 0;
      maths::begin_update(state_);
      untold_.emplace_back(std::move(undecided_[0].verdict)).state = bytes_of(state_);
      replica_.set_update_state(state_);
      replica_.gradients().slice(replica_.table().reduced_size, graph::score_count).assign(totals.scores.data());
    }
  }

  Servers servers_;
  size_t staleness_;
  int64_t generation_;
  collectives::Group& group_;
  Replica& replica_;
  Timekeeper& time_;
  std::vector<std::vector<Shard>> shards_;
  std::vector<std::vector<Selection>> selections_;
  UpdateState state_;
  int64_t step_ = 0;
  std::pair<int64_t, Depth> fresh_{-1, Depth::weights};
  std::deque<Undecided> undecided_;
  Verdicts untold_;
  SerialQueue background_;  ///< Last, since its work uses the rest.
};

}  // namespace

std::unique_ptr<Exchange> exchange_through(const Servers& servers, int staleness, Rank& rank, Replica& replica,
                                           Timekeeper& time) {
  return std::make_unique<Client>(servers, staleness, rank, replica, time);
}

}  // namespace raylite::trainer
