#pragma once

#include <deque>
#include <map>

#include "actors/runtime.hpp"
#include "models/row_set.hpp"
#include "models/update_rule.hpp"

namespace raylite::trainer {

/// A run of one parameter's rows, as a server holds it.
struct Piece {
  enum class Kind : uint8_t { dense, table, average };

  Kind kind = Kind::dense;
  uint32_t width = 1;
  uint32_t group = 0;
  double momentum = 0;  ///< Of an average.
  size_t size = 0;
  int arrays = 1;  ///< The weights, and then the optimizer's slots.
  RAYLITE_FIELDS(kind, width, group, momentum, size, arrays)
};

/// One rank's gradient for a piece: all of it or, for a table, those rows.
struct Share {
  std::vector<uint32_t> rows;
  std::vector<float> values;
  RAYLITE_FIELDS(rows, values)
};

/// The ranks' word that every server has all shares of a step. Only then may any apply it, so a rank's death cannot
/// leave a step on some servers alone.
struct Verdict {
  int64_t step = 0;   ///< From 1.
  std::string state;  ///< The bytes of the UpdateState after it.
  std::vector<float> learning_rates;
  RAYLITE_FIELDS(step, state, learning_rates)
};
using Verdicts = std::vector<Verdict>;

/// Holds a part of the model and updates it. Calls that carry an older generation of the group change nothing.
class ParameterServer {
 public:
  /// Begins a generation, and returns the latest verdicts: none if it holds nothing yet.
  Verdicts fence(int64_t generation);
  /// `optimizers` are the bytes of one for each group.
  void define(int64_t generation, const std::vector<Piece>& pieces, const std::vector<std::string>& optimizers);
  void write(int64_t generation, size_t piece, size_t array, std::span<const float> values);
  /// Applies what is decided, and forgets all other shares. After `define`, the verdict is where it starts.
  void restart(int64_t generation, const Verdicts& verdicts);

  void push(int64_t generation, int64_t step, int rank, std::vector<Share> shares);

  /// Applies the verdicts, and returns each piece's weights: of a table, only the `rows` listed for it.
  std::vector<std::vector<float>> pull(int64_t generation, const Verdicts& verdicts,
                                       const std::vector<std::vector<uint32_t>>& rows);
  /// The same for one whole array of one piece.
  std::vector<float> read(int64_t generation, const Verdicts& verdicts, size_t piece, size_t array);

  void ping() {}

 private:
  struct Held {
    Piece piece;
    std::vector<float> numbers;  ///< Its arrays, end to end.
  };
  using SharesByRank = std::map<int, std::vector<Share>>;

  void apply(int64_t generation, const Verdicts& verdicts);
  void update(size_t index, SharesByRank& shares, const Verdict& verdict);

  int64_t generation_ = 0;
  std::vector<Held> held_;
  std::vector<maths::UpdateRule> rules_;
  std::deque<Verdict> recent_;
  std::map<int64_t, SharesByRank> pending_;
  RowSet rows_;
};

RAYLITE_ACTOR(ParameterServer, fence, define, write, restart, push, pull, read, ping);

using Servers = std::vector<Actor<ParameterServer>>;

}  // namespace raylite::trainer
