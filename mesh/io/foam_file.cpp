#include "mesh/io/foam_file.hpp"

#include <fmt/format.h>

#include <utility>

#include "fvaccel/error.hpp"
#include "mesh/io/readers.hpp"
#include "mesh/mesh_data.hpp"
#include "mesh/vec3.hpp"

namespace fvaccel::detail {
namespace {

constexpr int max_nesting = 64;
constexpr std::string_view punctuation = "(){};";
/// What may follow a number at once.
constexpr std::string_view closers = "(){};/";

std::string unquoted(std::string_view token) {
  return std::string(token.starts_with('"') ? token.substr(1, token.size() - 2) : token);
}

std::filesystem::path required(const std::filesystem::path& file) {
  std::filesystem::path found = FoamFile::locate(file);
  if (found.empty()) throw FileError(file, 0, "is missing, and so is a .gz file of that name");
  return found;
}

}  // namespace

std::filesystem::path FoamFile::locate(const std::filesystem::path& file) {
  for (const std::string& name : {file.string(), file.string() + ".gz"}) {
    if (std::error_code ignored; std::filesystem::exists(name, ignored)) return name;
  }
  return {};
}

FoamFile::FoamFile(const std::filesystem::path& file)
    : path_(required(file)), text_(read_file(path_)), in_(path_, text_) {
  if (peek() != 'F' || token() != "FoamFile") in_.fail_expected("a FoamFile header");
  Dictionary header = dictionary();
  if (header["class"] == "decomposedBlockData") {
    fail("the collated format is not supported; decompose with -fileHandler uncollated");
  }
  compact_ = header["class"] == "faceCompactList";
  binary_ = header["format"] == "binary";
  if (!binary_) return;
  const auto arch_has = [&](const char* part) {
    return header["arch"].find(part) != std::string::npos;
  };
  swapped_ = arch_has("MSB") != (std::endian::native == std::endian::big);
  if (arch_has("label=64")) label_bytes_ = 8;
  if (arch_has("scalar=32")) scalar_bytes_ = 4;
  if (arch_has("scalar=128")) fail("128-bit scalars are not supported");
}

/// The next character that is neither blank nor in a comment; 0 at the end.
char FoamFile::peek() {
  while (!in_.at_end()) {
    const std::string_view rest = in_.rest();
    if (rest.starts_with("//")) {
      in_.line();
    } else if (rest.starts_with("/*")) {
      const std::size_t end = rest.find("*/", 2);
      if (end == std::string_view::npos) fail("a comment is not closed: the file is cut off");
      in_.bytes(end + 2, "a comment");
    } else {
      return rest[0];
    }
  }
  return 0;
}

void FoamFile::expect(char symbol) {
  if (peek() != symbol) in_.fail_expected(fmt::format("'{}'", symbol));
  in_.bytes(1, "a symbol");
}

void FoamFile::expect_end() {
  if (peek() == ';') expect(';');
  if (peek(); !in_.at_end()) in_.fail_expected("the end of the file");
}

/// A punctuation mark, a word, or a string with its quotes.
std::string_view FoamFile::token() {
  const char first = peek();
  const std::string_view rest = in_.rest();
  std::size_t size = 1;
  if (first == '"') {
    while (size < rest.size() && rest[size] != '"') size += rest[size] == '\\' ? 2 : 1;
    ++size;
  } else if (punctuation.find(first) == std::string_view::npos) {
    // A word may hold pairs of parentheses, as in wall(1); after a number they open a list.
    const bool is_number = first >= '0' && first <= '9';
    for (int depth = 0; size < rest.size(); ++size) {
      const char c = rest[size];
      depth += (c == '(') - (c == ')');
      if (depth < 0 || (depth > 0 && is_number) || c == '{' || c == '}' || c == ';' ||
          TextCursor::is_space(c) || rest.substr(size).starts_with("//") ||
          rest.substr(size).starts_with("/*")) {
        break;
      }
    }
  }
  return in_.bytes(size, "the rest of an entry");
}

/// Skips a nested dictionary, or everything up to a semicolon, and returns the first token.
std::string FoamFile::skip_value() {
  const std::string_view first = token();
  int depth = 0;
  for (std::string_view next = first; depth > 0 || next != ";"; next = token()) {
    depth += (next == "(" || next == "{") - (next == ")" || next == "}");
    if (depth < 0) fail(fmt::format("expected ';' before '{}'", next));
    if (depth > max_nesting) fail(fmt::format("brackets nest more than {} deep", max_nesting));
    if (depth == 0 && first == "{") break;
  }
  return unquoted(first);
}

FoamFile::Dictionary FoamFile::dictionary(const std::function<bool(std::string_view)>& read_value) {
  Dictionary entries;
  expect('{');
  while (peek() != '}') {
    const std::string_view keyword = token();
    if (keyword == ";") continue;
    if (keyword[0] == '#' || keyword[0] == '$' ||
        punctuation.find(keyword[0]) != std::string_view::npos) {
      fail(fmt::format("expected a plain keyword, found {}", excerpt(keyword)));
    }
    if (read_value && read_value(keyword)) {
      expect(';');
    } else {
      entries[unquoted(keyword)] = skip_value();
    }
  }
  expect('}');
  return entries;
}

/// The optional type and count before a list.
std::optional<std::size_t> FoamFile::list_size() {
  if (peek() == 'L' && in_.rest().starts_with("List<")) token();
  if (peek() == '(') return {};
  return in_.number<std::size_t>("the length of a list", closers);
}

template <class ReadItem>
void FoamFile::text_list(std::optional<std::size_t> size, std::string_view items,
                         ReadItem read_item) {
  if (size == 0U && peek() != '(') return;
  in_.check_count(size.value_or(0), 2, items);
  expect('(');
  std::size_t found = 0;
  for (; peek() != ')'; ++found) {
    if (found == size)
      in_.fail_expected(fmt::format("')' after the {} {} announced", found, items));
    read_item();
  }
  if (size && found < size) fail(fmt::format("list of {} {} ends after {}", *size, items, found));
  expect(')');
}

/// The bytes of the items.
const char* FoamFile::binary_list(std::optional<std::size_t> size, std::size_t item_bytes,
                                  std::string_view items) {
  if (!size) fail("a binary list has no length");
  if (size == 0U && peek() != '(') return nullptr;
  expect('(');
  in_.check_count(*size, item_bytes, items);
  const char* data = in_.bytes(*size * item_bytes, items).data();
  expect(')');
  return data;
}

Index FoamFile::label() {
  peek();
  return in_.number<Index>("a 32-bit label", closers);
}

void FoamFile::append_labels(std::vector<Index>& labels, std::size_t most_repeats) {
  const std::optional<std::size_t> size = list_size();
  if (size && peek() == '{') {
    if (size > most_repeats) {
      fail(fmt::format("a label is repeated {} times, where at most {} make sense", *size,
                       most_repeats));
    }
    expect('{');
    labels.insert(labels.end(), *size, label());
    expect('}');
  } else if (binary_) {
    const char* data = binary_list(size, label_bytes_, "labels");
    for (std::size_t i = 0; i < *size; ++i, data += label_bytes_) {
      const std::int64_t value = label_bytes_ == 4 ? from_bytes<std::int32_t>(data, swapped_)
                                                   : from_bytes<std::int64_t>(data, swapped_);
      if (labels.emplace_back(value) != value)
        fail(fmt::format("label {} needs more than 32 bits", value));
    }
  } else {
    text_list(size, "labels", [&] { labels.push_back(label()); });
  }
}

std::vector<Index> FoamFile::labels(std::size_t most_repeats) {
  std::vector<Index> labels;
  append_labels(labels, most_repeats);
  return labels;
}

std::vector<Vec3> FoamFile::points() {
  std::vector<Vec3> points;
  const auto add_point = [&](auto coordinate) {
    const Vec3& point = points.emplace_back(Vec3{coordinate(), coordinate(), coordinate()});
    if (!is_finite(point))
      fail(fmt::format("point {} is at {}", points.size() - 1, to_text(point)));
  };
  const std::optional<std::size_t> size = list_size();
  if (binary_) {
    const char* data = binary_list(size, 3 * scalar_bytes_, "points");
    points.reserve(*size);
    while (points.size() < size) {
      add_point([&]() -> double {
        const char* at = std::exchange(data, data + scalar_bytes_);
        return scalar_bytes_ == 4 ? from_bytes<float>(at, swapped_)
                                  : from_bytes<double>(at, swapped_);
      });
    }
    return points;
  }
  text_list(size, "points", [&] {
    expect('(');
    add_point([&] {
      peek();
      return in_.number<double>("a coordinate", closers);
    });
    expect(')');
  });
  return points;
}

IndexLists FoamFile::faces() {
  IndexLists faces;
  if (compact_) {
    faces.offsets = labels(1);
    faces.indices = labels(1);
    return faces;
  }
  text_list(list_size(), "faces", [&] {
    append_labels(faces.indices, 1);
    faces.offsets.push_back(to_index(faces.indices.size(), "the number of nodes of all faces"));
  });
  return faces;
}

void FoamFile::named_list(std::string_view items,
                          const std::function<void(std::string)>& read_item) {
  text_list(list_size(), items, [&] { read_item(unquoted(token())); });
}

}  // namespace fvaccel::detail
