#include "scheduler/agent/job_logs.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace raylite::scheduler {
namespace {

constexpr uint64_t max_read_bytes = 1 << 20;

}  // namespace

JobLogs::JobLogs(fs::path folder, uint64_t part_bytes, size_t most_jobs)
    : folder_(std::move(folder)), part_bytes_(part_bytes), most_jobs_(most_jobs) {
  make_folder(folder_);
  for (const auto& file : fs::directory_iterator(folder_)) {
    if (file.path().extension() != ".log") continue;
    const std::string job = file.path().stem();
    const uint64_t older = fs::exists(older_part(job)) ? fs::file_size(older_part(job)) : 0;
    extents_[job] = {0, older, older + file.file_size(), file.last_write_time()};
  }
}

void JobLogs::drop_stalest() {
  const auto stalest = std::ranges::min_element(extents_, {}, [](const auto& entry) { return entry.second.written; });
  fs::remove(newer_part(stalest->first));
  fs::remove(older_part(stalest->first));
  extents_.erase(stalest);
}

fs::path JobLogs::newer_part(const std::string& job) const { return folder_ / fs::path(job + ".log").filename(); }

void JobLogs::append(const std::string& job, std::string_view lines) {
  Extent& extent = extents_[job];
  extent.written = fs::file_time_type::clock::now();
  if (extent.end - extent.newer_start >= part_bytes_) {
    fs::rename(newer_part(job), older_part(job));
    extent.older_start = std::exchange(extent.newer_start, extent.end);
  }
  File file(newer_part(job), O_WRONLY | O_CREAT);
  // An append that a full disk cut short is overwritten by the next.
  lseek(file.fd(), static_cast<off_t>(extent.end - extent.newer_start), SEEK_SET);
  file.write(lines);
  extent.end += lines.size();
  while (extents_.size() > most_jobs_) drop_stalest();
}

LogLines JobLogs::read(const std::string& job, uint64_t offset) const {
  const auto found = extents_.find(job);
  if (found == extents_.end() || offset >= found->second.end) return {{}, offset, offset};
  const Extent& extent = found->second;
  if (offset < extent.older_start) {
    return {fmt::format("{}[{} of this log were dropped to cap its size]\n", static_cast<char>(Stream::messages),
                        counted(extent.older_start - offset, "byte")),
            offset, extent.older_start};
  }
  const bool is_older = offset < extent.newer_start;
  const File part(is_older ? older_part(job) : newer_part(job), O_RDONLY);
  std::string lines = part.read_at(offset - (is_older ? extent.older_start : extent.newer_start),
                                   std::min(max_read_bytes, extent.end - offset));
  lines.resize(lines.rfind('\n') + 1);
  const uint64_t next_offset = offset + lines.size();
  return {std::move(lines), offset, next_offset};
}

}  // namespace raylite::scheduler
