// One rank's part of a matrix in OpenFOAM's face-by-face form, on a device, with its multigrid.
#pragma once

#include <optional>

#include "fvaccel/linear_solver.hpp"

namespace fvaccel::openfoam {

/// Face f puts `upper[f]` in row `owner[f]`, and `lower[f]` in row `neighbour[f]`.
struct LduArrays {
  std::span<const Index> owner, neighbour;
  std::span<const double> diagonal, upper, lower;
  CooArrays<double> cyclic;
};

class LocalSystem {
 public:
  explicit LocalSystem(const Backend& backend) : backend_(backend) {}

  enum class Change { none, values, pattern };
  /// Does the least that the new arrays allow: nothing, a refresh, or a new setup.
  Change update(const LduArrays& arrays);
  /// Learns from a solve whether the aggregates still suit the values.
  void note_convergence(int iterations, double digits);

  const Backend& backend() const { return backend_; }
  const HostMatrix<double>& host() const { return host_; }
  const DeviceCsrMatrix<double>& matrix() const { return *matrix_; }
  LinearSolver<double>& multigrid() { return *multigrid_; }
  int setups() const { return setups_; }
  int refreshes() const { return refreshes_; }

 private:
  bool has_pattern(const LduArrays& arrays) const;
  void set_pattern(const LduArrays& arrays);
  /// Says whether any value is new.
  bool set_values(const LduArrays& arrays);

  Backend backend_;
  HostMatrix<double> host_;
  std::vector<Index> slots_;  // where each entry goes, in the order of for_each_entry
  std::optional<DeviceCsrMatrix<double>> matrix_;
  std::optional<LinearSolver<double>> multigrid_;
  bool is_refreshed_ = false, has_decayed_ = false;
  double iterations_per_digit_ = 2;  // the slowest yet with fresh aggregates
  int setups_ = 0, refreshes_ = 0;
};

}  // namespace fvaccel::openfoam
