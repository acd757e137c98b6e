#include "trainer/data/csv_lines.hpp"

#include <csv.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace raylite::data {
namespace {

constexpr size_t block_bytes = 1 << 18;
constexpr size_t max_row_bytes = 16 << 20;

Error too_long() { return Error("its row is over the limit of 16 MiB; is a quote left open?"); }

}  // namespace

CsvLines::CsvLines(const fs::path& file, char separator)
    : file_({file}),
      parser_(new csv_parser,
              [](csv_parser* parser) {
                csv_free(parser);
                delete parser;
              }),
      block_(file_.read(block_bytes)) {
  csv_init(parser_.get(), 0);
  csv_set_delim(parser_.get(), separator);
  csv_set_blk_size(parser_.get(), 1 << 16);
  if (block_.find('\0') != std::string::npos)
    throw Error("{} is not UTF-8 text; save it as CSV in that", file.string());
}

/// With its end, which is LF, CR or both.
std::string_view CsvLines::next_line() {
  for (;;) {
    const auto start = block_.begin() + static_cast<ptrdiff_t>(position_);
    auto end = std::find_if(start, block_.end(), [](char letter) { return letter == '\n' || letter == '\r'; });
    if (block_.end() - end < 2) {
      if (block_.size() - position_ > max_row_bytes) throw too_long();
      if (const std::string more = file_.read(block_bytes); !more.empty()) {
        block_.erase(0, std::exchange(position_, 0)).append(more);
        continue;
      }
    }
    if (end != block_.end()) end += std::string_view(end, block_.end()).starts_with("\r\n") ? 2 : 1;
    position_ = end - block_.begin();
    return {start, end};
  }
}

bool CsvLines::parse_row() {
  const auto take_cell = [](void* cell, size_t size, void* self) {
    auto& lines = *static_cast<CsvLines*>(self);
    lines.ends_.push_back(lines.text_.append(trim({static_cast<const char*>(cell), size})).size());
  };
  const auto end_row = [](int, void* self) { static_cast<CsvLines*>(self)->has_row_ = true; };
  text_.clear();
  ends_.clear();
  has_row_ = false;
  first_line_ = lines_ + 1;
  for (size_t bytes = 0; !has_row_; ++lines_) {
    // A stray quote within a line is only text. One that would swallow later lines must not pass.
    csv_set_opts(parser_.get(), CSV_REPALL_NL | (bytes > 0 ? CSV_STRICT | CSV_STRICT_FINI : 0));
    std::string_view line = next_line();
    if (line.empty()) {
      if (csv_fini(parser_.get(), take_cell, end_row, this) != 0) throw Error("it opens a quote that is never closed");
      break;
    }
    line = without_byte_order_mark(line);
    bytes += line.size();
    if (bytes > max_row_bytes) throw too_long();
    if (csv_parse(parser_.get(), line.data(), line.size(), take_cell, end_row, this) != line.size())
      throw Error("it opens a quote that is not closed at the end of a cell");
  }
  return has_row_;
}

bool CsvLines::next() {
  do {
    if (!parse_row()) return false;
  } while (text_.empty());
  cells_.clear();
  for (size_t start = 0; const size_t end : ends_) {
    cells_.emplace_back(text_.data() + start, end - start);
    start = end;
  }
  return true;
}

}  // namespace raylite::data
