#include "interop/openfoam/local_system.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace fvaccel::openfoam {
namespace {

std::size_t count_entries(const LduArrays& arrays) {
  return arrays.diagonal.size() + 2 * arrays.owner.size() + arrays.cyclic.values.size();
}

/// Calls `visit(entry, row, column, value)`. With OpenFOAM's usual order of faces, this order gives
/// each row ascending columns, which a matrix takes fastest.
template <class Visit>
void for_each_entry(const LduArrays& arrays, Visit visit) {
  const auto& [owner, neighbour, diagonal, upper, lower, cyclic] = arrays;
  std::size_t entry = 0, face = 0;
  const auto visit_faces_before = [&](Index cell) {
    for (; face < owner.size() && owner[face] < cell; ++face) {
      visit(entry++, owner[face], neighbour[face], upper[face]);
      visit(entry++, neighbour[face], owner[face], lower[face]);
    }
  };
  for (Index cell = 0; cell < std::ssize(diagonal); ++cell) {
    visit(entry++, cell, cell, diagonal[cell]);
    visit_faces_before(cell + 1);
  }
  for (std::size_t k = 0; k < cyclic.values.size(); ++k) {
    visit(entry++, cyclic.rows[k], cyclic.columns[k], cyclic.values[k]);
  }
}

}  // namespace

LocalSystem::Change LocalSystem::update(const LduArrays& arrays) {
  // Held aside, so that a failure leaves nothing half updated for the next call.
  auto matrix = std::exchange(matrix_, std::nullopt);
  auto multigrid = std::exchange(multigrid_, std::nullopt);
  Change change = Change::none;
  if (!matrix || !has_pattern(arrays)) {
    change = Change::pattern;
    multigrid.reset();
    matrix.reset();
    set_pattern(arrays);
    set_values(arrays);
    matrix.emplace(backend_, host_);
  } else if (set_values(arrays)) {
    change = Change::values;
    matrix->update_values(host_.values);
    if (!has_decayed_) {
      multigrid->refresh();
      is_refreshed_ = true;
      ++refreshes_;
    }
  }
  if (!multigrid || has_decayed_) {
    multigrid.emplace(*matrix);
    is_refreshed_ = has_decayed_ = false;
    ++setups_;
  }
  matrix_ = std::move(matrix);
  multigrid_ = std::move(multigrid);
  return change;
}

void LocalSystem::note_convergence(int iterations, double digits) {
  digits = std::max(1.0, digits);
  if (is_refreshed_) {
    has_decayed_ = iterations > 3 + 1.5 * iterations_per_digit_ * digits;
  } else {
    iterations_per_digit_ = std::max(iterations_per_digit_, iterations / digits);
  }
}

bool LocalSystem::has_pattern(const LduArrays& arrays) const {
  if (host_.offsets.size() != arrays.diagonal.size() + 1 ||
      slots_.size() != count_entries(arrays)) {
    return false;
  }
  bool same = true;
  for_each_entry(arrays, [&](std::size_t entry, Index row, Index column, double /*value*/) {
    const Index slot = slots_[entry];
    same &= host_.columns[slot] == column && host_.offsets[row] <= slot &&
            slot < host_.offsets[row + 1];
  });
  return same;
}

void LocalSystem::set_pattern(const LduArrays& arrays) {
  const std::size_t entries = count_entries(arrays), limit = std::numeric_limits<Index>::max();
  if (entries > limit) throw IndexOverflow("the matrix entries of one rank", entries, limit);
  host_.rows = host_.cols = arrays.diagonal.size();
  host_.offsets.assign(host_.rows + 1, 0);
  for_each_entry(arrays, [&](std::size_t, Index row, Index, double) { ++host_.offsets[row + 1]; });
  std::partial_sum(host_.offsets.begin(), host_.offsets.end(), host_.offsets.begin());
  std::vector<Index> next = host_.offsets;
  slots_.resize(entries);
  host_.columns.resize(entries);
  host_.values.resize(entries);
  for_each_entry(arrays, [&](std::size_t entry, Index row, Index column, double /*value*/) {
    host_.columns[slots_[entry] = next[row]++] = column;
  });
}

bool LocalSystem::set_values(const LduArrays& arrays) {
  bool changed = false;
  for_each_entry(arrays, [&](std::size_t entry, Index /*row*/, Index /*column*/, double value) {
    changed |= std::exchange(host_.values[slots_[entry]], value) != value;
  });
  return changed;
}

}  // namespace fvaccel::openfoam
