#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <csignal>

#include "base/device/buffer.hpp"
#include "base/hash.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "tests/support/test.hpp"

TEST_CASE("an unknown name gets the nearest one, or the list") {
  CHECK(suggest("epohcs", {"batch", "epochs"}) == "did you mean 'epochs'?");
  CHECK(suggest("zzz", {"batch", "epochs"}) == "the choices are batch, epochs");
  CHECK(counted(1'199'882, "weight") == "1,199,882 weights");
  CHECK_FALSE(parse_int("12x"));
}

TEST_CASE("SHA-256 gives the published digest") {
  CHECK(sha256_hex("abc") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST_CASE("a file that is not committed leaves the old one and nothing else") {
  const TemporaryFolder folder;
  const fs::path file = folder.write("file", "old");
  PendingFile(file).write("new");
  CHECK(read_file(file) == "old");
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);
  CHECK_THROWS_WITH(read_file(file, 2), Says("larger than the limit"));
  CHECK_THROWS_WITH(read_file(folder / "missing"), Says("missing: No such file"));
}

TEST_CASE("a moved file is whole and has a new file's permissions, from another file system too") {
  const TemporaryFolder folder;
  const Buffer memory = Buffer::shareable(3);
  const auto in_memory = fmt::format("/proc/self/fd/{}", locate_shareable(memory.data()).value().buffer.fd);
  write_file(folder / "private", std::string(3, 0), private_file);
  const auto ordinary = fs::status(folder.write("ordinary", "")).permissions();
  for (const fs::path& from : {folder / "private", fs::path(in_memory)}) {
    move_file(from, folder / "moved");
    CHECK(read_file(folder / "moved") == std::string(3, 0));
    CHECK(fs::status(folder / "moved").permissions() == ordinary);
    fs::remove(folder / "moved");
  }
  CHECK_FALSE(fs::exists(folder / "private"));
}

TEST_CASE("a moved file takes on its new folder's access list") {
  const TemporaryFolder folder;
  make_folder(folder / "team");
  const struct {
    posix_acl_xattr_header header{POSIX_ACL_XATTR_VERSION};
    posix_acl_xattr_entry entries[5]{
        {ACL_USER_OBJ, 7}, {ACL_USER, 7, getuid()}, {ACL_GROUP_OBJ, 0}, {ACL_MASK, 7}, {ACL_OTHER, 0}};
  } list;
  SKIP_UNLESS(setxattr((folder / "team").c_str(), "system.posix_acl_default", &list, sizeof list, 0) == 0,
              "the temporary folder has no access lists");
  move_file(folder.write("made", "weights"), folder / "team/moved");
  CHECK(read_file(folder / "team/moved") == "weights");
  CHECK(getxattr((folder / "team/moved").c_str(), "system.posix_acl_access", nullptr, 0) == sizeof list);
}

TEST_CASE("a lock excludes others until it is dropped") {
  const TemporaryFolder folder;
  auto lock = FileLock::try_acquire(folder / "lock");
  CHECK(FileLock::is_held(folder / "lock"));
  CHECK_FALSE(FileLock::try_acquire(folder / "lock"));
  lock.reset();
  CHECK_FALSE(FileLock::is_held(folder / "lock"));
}

TEST_CASE("a process gets its input, and takes its descendants with it") {
  Pipe output;
  Process shell(
      {.arguments = {"sh", "-c", "sleep 1000 & cat; exit 3"}, .input = "hello", .output_fd = output.writer.get()});
  output.writer = {};
  CHECK(shell.wait().code == 3);
  CHECK(read_all(output.reader.get()) == "hello");  // This would wait for the sleeper, which holds the pipe too.
  CHECK_THROWS_WITH(Process({.arguments = {"/no/such/program"}}), Says("cannot start /no/such/program"));
}

TEST_CASE("a shareable buffer can be found and viewed until it is freed") {
  auto buffer = Buffer::shareable(4096);
  buffer.as<int>()[5] = 42;
  const auto location = locate_shareable(buffer.data() + 20).value();
  CHECK(location.offset == 20);
  CHECK(Buffer::view_of(location.buffer).as<int>()[5] == 42);
  CHECK_FALSE(locate_shareable(Buffer(64).data()));
  buffer = {};
  CHECK_THROWS(Buffer::view_of(location.buffer));
}
