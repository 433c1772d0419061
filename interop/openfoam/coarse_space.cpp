#include "interop/openfoam/coarse_space.hpp"

#include <algorithm>
#include <numeric>

namespace fvaccel::openfoam {
namespace {

/// Grows each cluster breadth first from the first free cell. Returns their number.
Index grow_clusters(const HostMatrix<double>& matrix, std::size_t size,
                    std::vector<Index>& clusters) {
  clusters.assign(matrix.offsets.size() - 1, -1);
  Index count = 0;
  std::vector<Index> members;
  for (Index seed = 0; seed < std::ssize(clusters); ++seed) {
    if (clusters[seed] >= 0) continue;
    members = {seed};
    clusters[seed] = count;
    Index beside = -1;
    for (std::size_t next = 0; next < members.size() && members.size() < size; ++next) {
      for (Index k = matrix.offsets[members[next]]; k < matrix.offsets[members[next] + 1]; ++k) {
        Index& cluster = clusters[matrix.columns[k]];
        if (cluster >= 0 && cluster != count) beside = cluster;
        if (cluster >= 0) continue;
        cluster = count;
        members.push_back(matrix.columns[k]);
      }
    }
    if (4 * members.size() < size && beside >= 0) {
      for (const Index cell : members) clusters[cell] = beside;
    } else {
      ++count;
    }
  }
  return count;
}

}  // namespace

CoarseSpace::CoarseSpace(const Backend& backend, const HostMatrix<double>& local, Ranks ranks)
    : ranks_(std::move(ranks)), r_(backend), z_(backend) {
  // So that the whole coarse system stays small beside one rank's own.
  own_ = grow_clusters(local, 16 * std::size_t(ranks_.count), clusters_);
  const auto [first, total] = place(own_);
  first_ = first;
  for (Index& cluster : clusters_) cluster += first;
  host_.resize(total);
  r_ = DeviceBuffer<double>(backend, total);
  z_ = DeviceBuffer<double>(backend, total);
  std::vector<Index> offsets(clusters_.size() + 1);
  std::iota(offsets.begin(), offsets.end(), 0);
  spread_.emplace(backend, clusters_.size(), total, offsets, clusters_,
                  std::vector(clusters_.size(), 1.0));
}

std::pair<Index, Index> CoarseSpace::place(std::size_t count) const {
  std::vector<double> counts(ranks_.count);
  counts[ranks_.own] = static_cast<double>(count);
  ranks_.sum(counts);
  return {std::reduce(counts.begin(), counts.begin() + ranks_.own),
          std::reduce(counts.begin(), counts.end())};
}

void CoarseSpace::set_values(const HostMatrix<double>& local, const CooArrays<double>& across) {
  using Entry = std::pair<Index, double>;
  std::vector<std::vector<Entry>> rows(own_);
  std::size_t count = 0;
  const auto add = [&](Index cell, Index column, double value) {
    std::vector<Entry>& row = rows[clusters_[cell] - first_];
    const auto entry = std::ranges::find(row, column, &Entry::first);
    if (entry != row.end()) {
      entry->second += value;
    } else {
      row.emplace_back(column, value);
      ++count;
    }
  };
  for (Index cell = 0; cell < std::ssize(clusters_); ++cell) {
    for (Index k = local.offsets[cell]; k < local.offsets[cell + 1]; ++k) {
      add(cell, clusters_[local.columns[k]], local.values[k]);
    }
  }
  for (std::size_t k = 0; k < across.rows.size(); ++k)
    add(across.rows[k], across.columns[k], across.values[k]);

  // Each rank fills its own stretch, so the sum gathers them: rows, then columns, then values.
  const auto [first, total] = place(count);
  std::vector<double> all(3 * std::size_t(total));
  const std::span all_rows(all.begin(), total), columns(all_rows.end(), total),
      values(columns.end(), total);
  for (Index row = 0, k = first; row < own_; ++row) {
    for (const auto& [column, value] : rows[row]) {
      all_rows[k] = first_ + row;
      columns[k] = column;
      values[k++] = value;
    }
  }
  ranks_.sum(all);
  solver_.emplace(
      DeviceCsrMatrix<double>::from_coo(r_.backend(), r_.size(), r_.size(),
                                        std::vector<Index>(all_rows.begin(), all_rows.end()),
                                        std::vector<Index>(columns.begin(), columns.end()), values),
      SolverOptions{.coarsest_rows = 128});
}

void CoarseSpace::correct(const DeviceBuffer<double>& r, DeviceBuffer<double>& z) {
  spread_->spmv_on(0, 1, r, 0, r_, Op::transposed);
  r_.download(host_);
  ranks_.sum(host_);
  r_.upload(host_);
  solver_->precondition(r_, z_);
  spread_->spmv_on(0, 1, z_, 1, z);
}

}  // namespace fvaccel::openfoam
