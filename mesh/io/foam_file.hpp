// The syntax of the files in an OpenFOAM polyMesh folder.
#pragma once

#include <functional>
#include <map>

#include "backend/core/files.hpp"
#include "fvaccel/mesh.hpp"

namespace fvaccel::detail {

class FoamFile {
 public:
  /// The first token of each entry's value, by keyword.
  using Dictionary = std::map<std::string, std::string, std::less<>>;

  /// `file`, or else `file`.gz; empty if there is neither.
  static std::filesystem::path locate(const std::filesystem::path& file);

  /// Opens `file` or `file`.gz, and reads its header.
  explicit FoamFile(const std::filesystem::path& file);
  FoamFile(const FoamFile&) = delete;
  FoamFile& operator=(const FoamFile&) = delete;

  /// The form `count{value}` takes no room in the file, so `most_repeats` bounds its count.
  std::vector<Index> labels(std::size_t most_repeats);
  std::vector<Vec3> points();
  IndexLists faces();

  /// Reads a list of `items` ("patches"), calling `read_item` with the name of each.
  void named_list(std::string_view items, const std::function<void(std::string)>& read_item);

  /// `read_value` may read the value of a keyword itself, and then returns true.
  Dictionary dictionary(const std::function<bool(std::string_view)>& read_value = {});

  /// Refuses anything but comments from here on.
  void expect_end();

  [[noreturn]] void fail(const std::string& reason) const { in_.fail(reason); }

 private:
  char peek();
  void expect(char symbol);
  std::string_view token();
  std::string skip_value();
  std::optional<std::size_t> list_size();
  Index label();
  void append_labels(std::vector<Index>& labels, std::size_t most_repeats);
  template <class ReadItem>
  void text_list(std::optional<std::size_t> size, std::string_view items, ReadItem read_item);
  const char* binary_list(std::optional<std::size_t> size, std::size_t item_bytes,
                          std::string_view items);

  std::filesystem::path path_;
  std::string text_;
  TextCursor in_;
  bool binary_ = false, compact_ = false, swapped_ = false;
  std::size_t label_bytes_ = 4, scalar_bytes_ = 8;
};

}  // namespace fvaccel::detail
