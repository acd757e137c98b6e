#include "base/hash.hpp"
#include "trainer/feed.hpp"

namespace raylite::trainer {
namespace {

/// The rows are mapped, so a node's workers share them, and they may exceed its memory.
class TableFeed final : public Feed {
 public:
  TableFeed(const fs::path& encoded, const data::RowLayout& layout, Device& device)
      : mapping_(Buffer::view_of(encoded)),
        table_(mapping_.as<int32_t>(), layout),
        shape_{layout.numbers},
        device_(device) {}

  size_t size() const override { return table_.size(); }
  std::string fingerprint() const override {
    return raylite::fingerprint({mapping_.as<char>().data(), mapping_.size()});
  }
  bool reads_ahead() const override { return false; }
  const data::Table* table() const override { return &table_; }

  Portion take(const data::Request& request, data::Request) override {
    table_.gather(request.samples, batch_);
    samples_.emplace(shape_, batch_.numbers, batch_.labels, device_, 0).ids = batch_.ids;
    rows_.resize(request.samples.size());
    std::iota(rows_.begin(), rows_.end(), 0);
    return {*samples_, rows_};
  }

 private:
  Buffer mapping_;
  data::Table table_;
  Shape shape_;
  Device& device_;
  data::Table::Batch batch_;
  std::optional<Samples> samples_;
  std::vector<uint32_t> rows_;
};

}  // namespace

std::unique_ptr<Feed> feed_of_rows(const fs::path& encoded, const data::RowLayout& layout, Device& device) {
  return std::make_unique<TableFeed>(encoded, layout, device);
}

}  // namespace raylite::trainer
