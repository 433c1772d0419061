// The numbers of a Gmsh file, which may be text or binary.
#pragma once

#include "backend/core/files.hpp"
#include "mesh/io/readers.hpp"
#include "mesh/parallel.hpp"

namespace fvaccel::detail {

class GmshCursor : public TextCursor {
 public:
  using TextCursor::TextCursor;

  int version = 0;  ///< 10, 20, 40 or 41
  bool binary = false, wide = true, swapped = false;

  double real() { return binary ? raw<double>("a coordinate") : number<double>("a coordinate"); }
  /// What a binary file stores as an int, and as a size_t.
  std::int64_t integer(std::string_view what) {
    return binary ? raw<std::int32_t>(what) : number<std::int64_t>(what);
  }
  std::int64_t size(std::string_view what) {
    return binary && wide ? raw<std::int64_t>(what) : integer(what);
  }
  /// The tag of a node or an element.
  std::int64_t tag(std::string_view what) { return version == 41 ? size(what) : integer(what); }
  std::size_t tag_bytes() const { return version == 41 && wide ? 8 : 4; }

  /// Calls `read(cursor, i)` for each of `count` records, of `record_bytes` in a binary file.
  /// Threads guess that text has a record to a line; a share that was wrong is read again.
  template <class Read>
  void read_records(Index count, std::size_t record_bytes, const Read& read) {
    const auto read_share = [&](GmshCursor& in, Share share) {
      for (Index i = share.first; i < share.last; ++i) read(in, i);
      if (!binary) in.at_end();
    };
    const int shares = shares_for(count);
    if (shares == 1) return read_share(*this, {0, 0, count});

    struct Guess {
      Share share;
      std::size_t offset;
      std::size_t length = 0;  ///< stays 0 if the share could not be read
    };
    std::vector<Guess> guesses;
    if (!binary) at_end();
    const std::string_view text = rest();
    std::size_t offset = 0;
    for (int k = 0; k < shares; ++k) {
      const Share share = guesses.emplace_back(Guess{share_of(count, shares, k), offset}).share;
      if (binary) offset = std::min(share.last * record_bytes, text.size());
      if (!binary && k + 1 < shares) offset = after_lines(text, offset, share.last - share.first);
    }
    for_each_share(count, shares, [&](Share share) {
      Guess& guess = guesses[share.number];
      GmshCursor in = *this;
      in.bytes(guess.offset, "a record");
      try {
        read_share(in, share);
        guess.length = text.size() - guess.offset - in.remaining();
      } catch (const FileError&) {  // it comes again below, if the guess was right
      }
    });
    for (const Guess& guess : guesses) {
      if (guess.length > 0 && guess.offset == text.size() - remaining()) {
        bytes(guess.length, "a record");
      } else {
        read_share(*this, guess.share);
      }
    }
  }

 private:
  template <class T>
  T raw(std::string_view what) {
    return from_bytes<T>(bytes(sizeof(T), what).data(), swapped);
  }

  /// The first word that comes `lines` lines after `offset`, or the end.
  static std::size_t after_lines(std::string_view text, std::size_t offset, Index lines) {
    for (; lines > 0 && offset < text.size(); --lines) {
      offset = std::min(text.find('\n', offset), text.size() - 1) + 1;
    }
    while (offset < text.size() && is_space(text[offset])) ++offset;
    return offset;
  }
};

}  // namespace fvaccel::detail
