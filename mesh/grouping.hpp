// Brings together entries that have the same key. They are first dealt into piles that fit in a
// cache, so that only streams go to memory and threads need no atomics.
//
// `emit(i, add)` gives `add` any number of entries for each i below `count`, and the same each
// time.
#pragma once

#include <bit>
#include <numeric>
#include <utility>

#include "fvaccel/mesh.hpp"
#include "mesh/parallel.hpp"

namespace fvaccel::detail {

/// More than 2^10 piles would overtax the TLB while they are dealt.
inline int pile_bits(Index count) {
  return std::min<int>(std::bit_width(static_cast<unsigned>(count) >> 12), 10);
}

/// Each pile keeps its entries in the order in which they were emitted.
template <class Entry>
class Piles {
 public:
  template <class Emit, class PileOf>
  Piles(Index count, const Emit& emit, Index piles, const PileOf& pile_of)
      : shares_(shares_for(count)), starts_(piles + 1) {
    std::vector<std::vector<std::size_t>> places(shares_, std::vector<std::size_t>(piles));
    const auto deal = [&](auto put) {
      for_each_share(count, shares_, [&](Share share) {
        std::size_t* const own = places[share.number].data();
        for (Index i = share.first; i < share.last; ++i) {
          emit(i, [&](const Entry& entry) { put(entry, own[pile_of(entry)]++); });
        }
      });
    };
    deal([](const Entry& /*entry*/, std::size_t /*place*/) {});
    std::size_t total = 0;
    for (Index pile = 0; pile < piles; ++pile) {
      for (auto& own : places) own[pile] = std::exchange(total, total + own[pile]);
      starts_[pile + 1] = total;
    }
    entries_.resize(total);
    deal([to = entries_.data()](const Entry& entry, std::size_t place) { to[place] = entry; });
  }

  std::size_t size() const { return entries_.size(); }

  /// Calls `visit(pile, its start, its entries, scratch)` on several threads.
  template <class Visit>
  void for_each(const Visit& visit) {
    for_each_share(std::ssize(starts_) - 1, shares_, [&](Share share) {
      std::vector<Index> scratch;
      for (Index pile = share.first; pile < share.last; ++pile) {
        const std::size_t start = starts_[pile];
        visit(pile, start, std::span(entries_).subspan(start, starts_[pile + 1] - start), scratch);
      }
    });
  }

 private:
  int shares_;
  std::vector<std::size_t> starts_;
  LargeArray<Entry> entries_;
};

struct Keyed {
  Index key, item;
};

/// For each key below `keys`, its items in the order in which they were emitted.
template <class Emit>
IndexLists group_by_key(Index count, Index keys, const Emit& emit) {
  const int shift =
      std::max<int>(std::bit_width(static_cast<unsigned>(keys)) - pile_bits(count), 0);
  Piles<Keyed> piles(count, emit, (keys >> shift) + 1,
                     [shift](const Keyed& entry) { return entry.key >> shift; });
  IndexLists lists{large_vector<Index>(keys + std::size_t{1}),
                   large_vector<Index>(to_index(piles.size(), "the length of a list of indices"))};
  piles.for_each([&](Index pile, Index start, std::span<Keyed> entries, std::vector<Index>& next) {
    const Index base = pile << shift;
    next.assign(std::min<std::int64_t>(keys - base, std::int64_t{1} << shift), 0);
    for (const Keyed& entry : entries) ++next[entry.key - base];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), start);
    for (const Keyed& entry : entries) lists.indices[next[entry.key - base]++] = entry.item;
    std::copy(next.begin(), next.end(), lists.offsets.begin() + base + 1);
  });
  return lists;
}

/// Calls `visit(first, later)` for each entry that is the `same` as an earlier one, `first` being
/// the earliest. Calls for one `first` come in order, on one thread. An Entry has a 32-bit hash().
template <class Entry, class Emit, class Same, class Visit>
void match_equal(Index count, const Emit& emit, const Same& same, const Visit& visit) {
  const int bits = pile_bits(count);
  Piles<Entry> piles(count, emit, 1 << bits, [bits](const Entry& entry) {
    return std::uint64_t{entry.hash()} >> (32 - bits);
  });
  piles.for_each([&](Index, std::size_t, std::span<Entry> entries, std::vector<Index>& table) {
    table.assign(std::bit_ceil(2 * entries.size() + 1), -1);
    const std::size_t mask = table.size() - 1;
    for (Index i = 0; i < std::ssize(entries); ++i) {
      std::size_t at = entries[i].hash() & mask;
      while (table[at] >= 0 && !same(entries[table[at]], entries[i])) at = (at + 1) & mask;
      if (table[at] < 0) {
        table[at] = i;
      } else {
        visit(entries[table[at]], entries[i]);
      }
    }
  });
}

/// Every bit of the result depends on every bit of the argument.
inline std::uint32_t scrambled(std::uint64_t value) {
  value *= 0x9e3779b97f4a7c15;
  return (value ^ value >> 32) * 0xd6e8feb86659fd93 >> 32;
}

}  // namespace fvaccel::detail
