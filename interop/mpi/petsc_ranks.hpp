// Joins the ranks' equations into one system, which PETSc solves.
#pragma once

#include <petscksp.h>

#include "interop/mpi/part.hpp"
#include "interop/petsc/support.hpp"
#include "mesh/assembly/equation.hpp"

namespace fvaccel::mpi {

/// The operator is the ranks' full scheme, applied on their backends. The preconditioner is built
/// from the two-point matrix. Serves one equation.
class PetscRanks : public detail::Ranks<double> {
 public:
  explicit PetscRanks(const Part& part)
      : owned_(part.owned), ids_(part.ids), probe_cells_(part.probe_cells) {}

  bool owns(Index cell) const override { return cell < owned_; }
  std::optional<Index> probe_cell(const Vec3& point) const override;
  void combine(std::span<double> sums, std::span<double> maxima) override;
  SolveReport solve(detail::EquationState<double>& equation, const DeviceBuffer<double>& b,
                    DeviceBuffer<double>& x, const SolverOptions& options) override;

 private:
  void number_rows();
  void make_solver(const SolverOptions& options);
  void update_matrix();
  double residual_norm();
  void multiply(Vec x, Vec y);
  /// With the ghost cells.
  void to_device(Vec vector, DeviceBuffer<double>& buffer);
  void from_device(const DeviceBuffer<double>& buffer, Vec vector);

  Index owned_;
  std::vector<CellId> ids_;
  std::map<Vec3, Index> probe_cells_;
  detail::EquationState<double>* equation_ = nullptr;
  std::vector<PetscInt> rows_;     // PETSc's, for each place in the domain's order
  std::vector<Index> own_places_;  // for each row of this rank
  std::optional<DeviceBuffer<double>> input_, output_;
  std::optional<std::uint64_t> version_;  // of the values that the preconditioner has
  petsc::Owned<Vec> x_, b_, work_, local_;
  petsc::Owned<VecScatter> halo_;
  petsc::Owned<Mat> operator_;
  petsc::Owned<KSP> ksp_;
};

/// Lets -ksp_rtol, -ksp_atol and -ksp_max_it override a case's settings.
/// Returns whether -ksp_rtol was given.
bool read_ksp_tolerances(SolverOptions& options);

}  // namespace fvaccel::mpi
