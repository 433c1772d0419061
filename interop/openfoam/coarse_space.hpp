// A rank's multigrid cannot see past its processor patches. This small system over clusters of
// cells, which every rank holds whole, carries corrections across them.
#pragma once

#include <optional>

#include "fvaccel/linear_solver.hpp"

namespace fvaccel::openfoam {

/// All functions are collective.
class CoarseSpace {
 public:
  struct Ranks {
    int own, count;
    std::function<void(std::span<double>)> sum;
  };

  CoarseSpace(const Backend& backend, const HostMatrix<double>& local, Ranks ranks);

  /// For each cell, in a numbering that spans the ranks.
  const std::vector<Index>& clusters() const { return clusters_; }
  /// `across` has the entries of the processor patches, with cells for rows and clusters for
  /// columns.
  void set_values(const HostMatrix<double>& local, const CooArrays<double>& across);
  /// Adds to z the correction for the residual r.
  void correct(const DeviceBuffer<double>& r, DeviceBuffer<double>& z);

 private:
  /// Where this rank's items start if all ranks' are put in a row, and their total.
  std::pair<Index, Index> place(std::size_t count) const;

  Ranks ranks_;
  std::vector<Index> clusters_;
  Index first_ = 0, own_ = 0;
  std::vector<double> host_;
  DeviceBuffer<double> r_, z_;
  std::optional<DeviceCsrMatrix<double>> spread_;  // from clusters to their cells
  std::optional<LinearSolver<double>> solver_;
};

}  // namespace fvaccel::openfoam
