#include "backend/core/files.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <random>
#include <system_error>
#include <utility>

#include "backend/core/large_arrays.hpp"

namespace fvaccel::detail {

namespace fs = std::filesystem;

namespace {

std::string last_system_error() { return std::generic_category().message(errno); }

/// The descriptor of this process that a link such as /dev/fd/1 stands for, or -1.
int descriptor_behind(const fs::path& link) {
  std::error_code ignored;
  return fs::equivalent(link.parent_path(), "/proc/self/fd", ignored) ? std::stoi(link.filename())
                                                                      : -1;
}

/// Follows symbolic links, but not through a descriptor, and not for ever.
fs::path follow_links(fs::path path) {
  std::error_code ignored;
  for (int i = 0; i < 40 && fs::is_symlink(path, ignored) && descriptor_behind(path) < 0; ++i) {
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  return path;
}

}  // namespace

std::string read_file(const fs::path& path) {
  std::error_code no_size;
  if (fs::is_directory(path, no_size)) throw FileError(path, 0, "is a folder, not a file");
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) throw FileError(path, 0, "cannot open: " + last_system_error());
  constexpr unsigned chunk = 1 << 18;
  gzbuffer(file.get(), chunk / 2);

  std::string content;
  try {
    if (const auto size = fs::file_size(path, no_size); !no_size)
      reserve_more(content, size + chunk);
    for (int got = 1; got > 0;) {
      const std::size_t size = content.size();
      content.resize(size + chunk);
      got = gzread(file.get(), content.data() + size, chunk);
      content.resize(size + std::max(got, 0));
      if (content.size() > gzip_allowance && !gzdirect(file.get()) &&
          content.size() / max_gzip_ratio > static_cast<std::size_t>(gzoffset(file.get()))) {
        throw FileError(path, 0,
                        fmt::format("expands to over {} MiB and over {} times its size; if that is "
                                    "intended, unpack it with gunzip first",
                                    gzip_allowance >> 20, max_gzip_ratio));
      }
    }
  } catch (const std::bad_alloc&) {
    throw FileError(path, 0, "does not fit in memory");
  }
  int status = Z_OK;
  gzerror(file.get(), &status);
  if (status == Z_ERRNO) throw FileError(path, 0, "cannot read: " + last_system_error());
  if (status == Z_BUF_ERROR) throw FileError(path, 0, "the gzip data is cut off");
  if (status != Z_OK) throw FileError(path, 0, "the gzip data is damaged");
  return content;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 40;
  return fmt::format("{:?}{}", text.substr(0, longest), text.size() > longest ? "..." : "");
}

TextCursor::TextCursor(std::string path, std::string_view text)
    : path_(std::move(path)), begin_(text.data()), at_(begin_), end_(begin_ + text.size()) {
  if (text.starts_with("\xEF\xBB\xBF")) at_ += 3;
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    fail("the file is in UTF-16; save it as UTF-8");
  }
  if (text.find('\n') == std::string_view::npos && text.find('\r') < text.size() - 1) {
    fail("lines end in CR alone; save the file with LF or CRLF");
  }
}

std::string_view TextCursor::word() {
  at_end();
  const char* start = std::exchange(at_, std::find_if(at_, end_, is_space));
  return {start, at_};
}

std::string_view TextCursor::line() {
  at_line_end();
  const char* stop = std::find(at_, end_, '\n');
  const char* start = std::exchange(at_, stop + (stop != end_));
  while (stop != start && is_space(stop[-1])) --stop;
  return {start, stop};
}

void TextCursor::check_count(std::uint64_t count, std::size_t min_bytes_each,
                             std::string_view items) const {
  // The last item of a text needs no separator after it.
  if (count > (remaining() + 1) / min_bytes_each) {
    fail(
        fmt::format("{} {} are announced, but only {} bytes follow: the file is cut off or the "
                    "count is wrong",
                    count, items, remaining()));
  }
}

void TextCursor::fail(const std::string& reason) const {
  // Lines are counted only now, which keeps the loops that read fast.
  const char* stop = at_ == end_ && at_ != begin_ ? at_ - 1 : at_;
  throw FileError(path_, 1 + std::count(begin_, stop, '\n'), reason);
}

void TextCursor::fail_expected(std::string_view what, std::string_view remark) const {
  TextCursor ahead = *this;
  const std::string_view found = ahead.word();
  if (found.empty()) ahead.fail_at_end(what);
  ahead.fail(fmt::format("expected {}, found {}{}", what, excerpt(found), remark));
}

void TextCursor::fail_at_end(std::string_view what) const {
  fail(fmt::format("the file is cut off: expected {}", what));
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)), target_(follow_links(path_)) {
  std::error_code ignored;
  const fs::file_type type = fs::symlink_status(target_, ignored).type();
  if (type == fs::file_type::symlink && descriptor_behind(target_) >= 0) {
    // Opening it anew would give a second position in the file, and the two would overwrite each
    // other.
    const int copy = dup(descriptor_behind(target_));
    stream_ = fdopen(copy, "wb");
    if (!stream_ && copy >= 0) close(copy);
  } else if (type != fs::file_type::regular && type != fs::file_type::not_found) {
    stream_ = std::fopen(path_.c_str(), "wbe");
  } else {
    // A rename would get round the protection of a read-only file.
    if (access(target_.c_str(), W_OK) != 0 && errno != ENOENT) fail();
    temporary_ = target_.parent_path() / fmt::format(".fvaccel-{:08x}.tmp", std::random_device{}());
    stream_ = std::fopen(temporary_.c_str(), "wbxe");
  }
  if (!stream_) fail();
}

OutputFile::~OutputFile() {
  if (stream_) std::fclose(stream_);
  if (!temporary_.empty()) std::remove(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, stream_) != 1) fail();
}

void OutputFile::commit() {
  if (std::fclose(std::exchange(stream_, nullptr)) != 0) fail();
  if (temporary_.empty()) return;
  std::error_code absent;
  const fs::file_status older = fs::status(target_, absent);
  if (!absent) fs::permissions(temporary_, older.permissions(), absent);
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
}

void OutputFile::fail() const { throw FileError(path_, 0, "cannot write: " + last_system_error()); }

}  // namespace fvaccel::detail
