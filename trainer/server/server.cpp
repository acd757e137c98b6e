#include "trainer/server/server.hpp"

#include "base/bytes.hpp"
#include "models/cpu/embedding.hpp"
#include "models/cpu/simd.hpp"
#include "trainer/job.hpp"

namespace raylite::trainer {
namespace {

/// A rank hands over at most `most_staleness` + 1 verdicts at a time, so no server lags further than this.
constexpr size_t verdicts_kept = size_t{2} * (most_staleness + 1);

void add(std::span<const float> from, float* to) {
  for (const float value : from) *to++ += value;
}

}  // namespace

Verdicts ParameterServer::fence(int64_t generation) {
  generation_ = std::max(generation_, generation);
  return {recent_.begin(), recent_.end()};
}

void ParameterServer::define(int64_t generation, const std::vector<Piece>& pieces,
                             const std::vector<std::string>& optimizers) {
  if (generation != generation_) return;
  held_.clear();
  for (const Piece& piece : pieces) held_.push_back({piece, std::vector<float>(piece.size * piece.arrays)});
  rules_.clear();
  for (std::string_view bytes : optimizers) rules_.emplace_back(take_front<Optimizer>(bytes));
  recent_.clear();
}

void ParameterServer::write(int64_t generation, size_t piece, size_t array, std::span<const float> values) {
  if (generation == generation_) std::ranges::copy(values, &held_.at(piece).numbers.at(array * values.size()));
}

void ParameterServer::restart(int64_t generation, const Verdicts& verdicts) {
  if (generation == generation_ && recent_.empty()) recent_ = {verdicts.back()};
  apply(generation, verdicts);
  if (generation == generation_) pending_.clear();
}

void ParameterServer::push(int64_t generation, int64_t step, int rank, std::vector<Share> shares) {
  if (generation == generation_) pending_[step][rank] = std::move(shares);
}

void ParameterServer::apply(int64_t generation, const Verdicts& verdicts) {
  for (const Verdict& verdict : verdicts) {
    if (generation != generation_ || verdict.step <= recent_.back().step) continue;
    auto shares = pending_.extract(verdict.step);
    if (!shares || verdict.step != recent_.back().step + 1)
      throw Error("a server lacks the gradients of step {}", recent_.back().step + 1);
    for (size_t index = 0; index < held_.size(); ++index) update(index, shares.mapped(), verdict);
    recent_.push_back(verdict);
    if (recent_.size() > verdicts_kept) recent_.pop_front();
  }
}

/// Shares are summed in the order of their ranks, so that runs repeat.
void ParameterServer::update(size_t index, SharesByRank& shares, const Verdict& verdict) {
  std::string_view bytes = verdict.state;
  auto state = take_front<UpdateState>(bytes);
  if (!state.applies) return;
  state.gradient_scale = 1;  // Each rank has undone its own loss scale.
  const Piece& piece = held_[index].piece;
  const size_t size = piece.size;
  const maths::UpdateRule& rule = rules_.at(piece.group);
  const maths::Pace pace = rule.pace(state, verdict.learning_rates.at(piece.group));
  float* weights = held_[index].numbers.data();

  std::vector<float> sum;
  if (piece.kind == Piece::Kind::table) {
    size_t most = 0;
    for (const auto& [rank, all] : shares) most += all.at(index).rows.size();
    rows_.reset(most);
    sum.resize(most * piece.width);
    for (const auto& [rank, all] : shares) {
      for (const float* value = all[index].values.data(); const uint32_t row : all[index].rows)
        add({std::exchange(value, value + piece.width), piece.width}, &sum[size_t{piece.width} * rows_.place_of(row)]);
    }
    return cpu::share_out(rows_.rows().size(), [&](size_t first, size_t last, int) {
      cpu::optimize_rows(rule, pace, {piece.width, weights, weights + size, size},
                         rows_.rows().subspan(first, last - first), &sum[first * piece.width]);
    });
  }
  for (auto& [rank, all] : shares) sum.empty() ? sum.swap(all.at(index).values) : add(all.at(index).values, sum.data());
  if (piece.kind == Piece::Kind::average) {
    for (size_t i = 0; i < size; ++i)
      weights[i] = maths::moving_average(weights[i], sum[i], static_cast<float>(piece.momentum));
    return;
  }
  cpu::share_out(size, [&](size_t first, size_t last, int) {
    cpu::simd::optimize(rule, pace, {weights + first, last - first}, &sum[first], weights + size + first, size);
  });
}

std::vector<std::vector<float>> ParameterServer::pull(int64_t generation, const Verdicts& verdicts,
                                                      const std::vector<std::vector<uint32_t>>& rows) {
  apply(generation, verdicts);
  std::vector<std::vector<float>> result;
  for (const auto& [piece, numbers] : held_) {
    const std::vector<uint32_t>& wanted = rows.at(result.size());
    std::vector<float>& values = result.emplace_back();
    if (piece.kind != Piece::Kind::table) values.assign(numbers.data(), numbers.data() + piece.size);
    for (const size_t row : wanted)
      values.insert(values.end(), numbers.data() + row * piece.width, numbers.data() + (row + 1) * piece.width);
  }
  return result;
}

std::vector<float> ParameterServer::read(int64_t generation, const Verdicts& verdicts, size_t piece, size_t array) {
  apply(generation, verdicts);
  const Held& held = held_.at(piece);
  return {held.numbers.data() + array * held.piece.size, held.numbers.data() + (array + 1) * held.piece.size};
}

}  // namespace raylite::trainer
