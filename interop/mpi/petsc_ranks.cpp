#include "interop/mpi/petsc_ranks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "backend/core/matrix_state.hpp"
#include "interop/mpi/collective.hpp"

namespace fvaccel::mpi {
namespace {

using petsc::Borrowed;
using petsc::check;
using petsc::Owned;

void set_default(const char* option, const char* value) {
  PetscBool given = PETSC_FALSE;
  check(PetscOptionsHasName(nullptr, nullptr, option, &given));
  if (!given) check(PetscOptionsSetValue(nullptr, option, value));
}

Owned<VecScatter> make_gather(Vec from, const std::vector<PetscInt>& rows, Vec to) {
  Owned<IS> indices;
  Owned<VecScatter> gather;
  check(ISCreateGeneral(PETSC_COMM_SELF, static_cast<PetscInt>(rows.size()), rows.data(),
                        PETSC_COPY_VALUES, indices.out()));
  check(VecScatterCreate(from, indices, to, nullptr, gather.out()));
  return gather;
}

void run_gather(VecScatter gather, Vec from, Vec to) {
  check(VecScatterBegin(gather, from, to, INSERT_VALUES, SCATTER_FORWARD));
  check(VecScatterEnd(gather, from, to, INSERT_VALUES, SCATTER_FORWARD));
}

double two_norm(Vec vector) {
  double size = 0;
  check(VecNorm(vector, NORM_2, &size));
  return size;
}

}  // namespace

bool read_ksp_tolerances(SolverOptions& options) {
  PetscInt limit = options.max_iterations;
  PetscBool has_rtol = PETSC_FALSE;
  check(PetscOptionsGetReal(nullptr, nullptr, "-ksp_rtol", &options.rtol, &has_rtol));
  check(PetscOptionsGetReal(nullptr, nullptr, "-ksp_atol", &options.atol, nullptr));
  check(PetscOptionsGetInt(nullptr, nullptr, "-ksp_max_it", &limit, nullptr));
  if (!(options.rtol >= 0 && options.rtol < 1 && options.atol >= 0 && limit >= 0)) {
    throw InvalidArgument("-ksp_rtol must be below 1, and it, -ksp_atol and -ksp_max_it 0 or more");
  }
  options.max_iterations = static_cast<int>(std::min<PetscInt>(limit, INT_MAX));
  return has_rtol == PETSC_TRUE;
}

std::optional<Index> PetscRanks::probe_cell(const Vec3& point) const {
  const auto found = probe_cells_.find(point);
  return found == probe_cells_.end() ? std::nullopt : std::optional(found->second);
}

void PetscRanks::combine(std::span<double> sums, std::span<double> maxima) {
  reduce(sums, MPI_SUM);
  reduce(maxima, MPI_MAX);
}

/// Rows follow each domain's order, which keeps neighbours close, so ghosts must ask for theirs.
void PetscRanks::number_rows() {
  const std::vector<Index>& order = equation_->domain().cells.order;
  const std::vector<std::int64_t> starts = rank_starts(owned_);
  constexpr std::int64_t limit = std::numeric_limits<PetscInt>::max();
  if (starts.back() > limit) throw IndexOverflow("the cells, as a PetscInt", starts.back(), limit);
  check(VecCreateMPI(PETSC_COMM_WORLD, owned_, PETSC_DETERMINE, x_.out()));
  check(VecDuplicate(x_, b_.out()));
  check(VecDuplicate(x_, work_.out()));
  check(VecCreateSeq(PETSC_COMM_SELF, static_cast<PetscInt>(order.size()), local_.out()));

  std::vector<PetscInt> ids;
  {
    const Borrowed<double> row_of_cell(work_);
    const std::int64_t first = starts[own_rank()];
    for (Index place = 0; place < std::ssize(order); ++place) {
      ids.push_back(static_cast<PetscInt>(ids_[order[place]]));
      if (!owns(order[place])) continue;
      row_of_cell[order[place]] = static_cast<double>(first + std::ssize(own_places_));
      own_places_.push_back(place);
    }
  }
  run_gather(make_gather(work_, ids, local_), work_, local_);
  for (const double row : Borrowed<const double>(local_))
    rows_.push_back(static_cast<PetscInt>(row));
  halo_ = make_gather(x_, rows_, local_);
  input_.emplace(equation_->domain().backend, order.size());
  output_.emplace(equation_->domain().backend, order.size());
}

void PetscRanks::make_solver(const SolverOptions& options) {
  check(MatCreateShell(PETSC_COMM_WORLD, owned_, owned_, PETSC_DETERMINE, PETSC_DETERMINE, this,
                       operator_.out()));
  PetscErrorCode (*const product)(Mat, Vec, Vec) = [](Mat shell, Vec x, Vec y) {
    return petsc::guarded([&] {
      PetscRanks* ranks = nullptr;
      check(MatShellGetContext(shell, &ranks));
      ranks->multiply(x, y);
    });
  };
  // The type that PETSc wants depends on its version.
  [&]<class Function>(PetscErrorCode (*set)(Mat, MatOperation, Function)) {
    check(set(operator_, MATOP_MULT,
              reinterpret_cast<Function>(reinterpret_cast<void (*)()>(product))));
  }(MatShellSetOperation);

  const auto& inputs = equation_->inputs();
  const bool symmetric =
      largest(!equation_->is_two_point() || inputs.velocity || inputs.uses_u) == 0;
  const Method method = options.method != Method::automatic ? options.method
                        : symmetric                         ? Method::cg
                                                            : Method::fgmres;
  PC pc = nullptr;
  check(KSPCreate(PETSC_COMM_WORLD, ksp_.out()));
  check(KSPSetType(ksp_, method == Method::cg       ? KSPCG
                         : method == Method::fgmres ? KSPFGMRES
                                                    : KSPBCGS));
  check(KSPGMRESSetRestart(ksp_, options.restart));
  check(KSPSetNormType(ksp_, KSP_NORM_UNPRECONDITIONED));
  check(KSPGetPC(ksp_, &pc));
#ifdef PETSC_HAVE_HYPRE
  set_default("-pc_type", PCHYPRE);
  set_default("-pc_hypre_boomeramg_coarsen_type", "HMIS");
  set_default("-pc_hypre_boomeramg_interp_type", "ext+i");
  set_default("-pc_hypre_boomeramg_P_max", "4");
  // Unlike Gauss-Seidel, this smoother does not weaken as ranks are added.
  set_default("-pc_hypre_boomeramg_relax_type_all", "l1scaled-Jacobi");
  set_default("-pc_hypre_boomeramg_relax_type_coarse", "Gaussian-elimination");
  set_default("-pc_hypre_boomeramg_grid_sweeps_all", "2");
  set_default("-pc_hypre_boomeramg_no_CF", "true");
#else
  set_default("-pc_type", PCGAMG);
#endif
  set_default("-pc_use_amat", "false");
  check(KSPSetFromOptions(ksp_));
}

void PetscRanks::update_matrix() {
  const std::uint64_t version = detail::MatrixState<double>::of(equation_->matrix())->version;
  if (largest(std::exchange(version_, version) != version) == 0) return;
  const HostMatrix<double> local = equation_->matrix().to_csr();
  petsc::HostRows rows;
  check(VecGetSize(x_, &rows.cols));
  std::vector<std::pair<PetscInt, double>> entries;
  double* pivot = nullptr;
  rows.values.reserve(local.values.size());
  for (const Index place : own_places_) {
    entries.clear();
    for (Index k = local.offsets[place]; k < local.offsets[place + 1]; ++k) {
      entries.emplace_back(rows_[local.columns[k]], local.values[k]);
    }
    std::ranges::sort(entries);
    const bool is_coupled =
        std::ranges::any_of(entries, [](auto entry) { return entry.second < 0; });
    for (const auto& [column, value] : entries) {
      rows.columns.push_back(column);
      rows.values.push_back(value);
      if (!pivot && is_coupled && column == rows_[place]) pivot = &rows.values.back();
    }
    rows.offsets.push_back(static_cast<PetscInt>(rows.values.size()));
  }
  // Where nothing fixes the level of u, one row does in the preconditioner, to keep it regular.
  if (equation_->part_totals()[0][kernels::anchored] == 0) {
    const double last_with_pivot = largest(pivot ? own_rank() : -1);
    if (pivot && own_rank() == last_with_pivot) *pivot *= 2;
  }
  check(KSPSetOperators(ksp_, operator_, petsc::make_matrix(PETSC_COMM_WORLD, rows)));
}

void PetscRanks::to_device(Vec vector, DeviceBuffer<double>& buffer) {
  run_gather(halo_, vector, local_);
  buffer.upload(Borrowed<const double>(local_));
}

void PetscRanks::from_device(const DeviceBuffer<double>& buffer, Vec vector) {
  const Borrowed<double> all(local_), own(vector);
  buffer.download(all);
  for (Index row = 0; row < owned_; ++row) own[row] = all[own_places_[row]];
}

void PetscRanks::multiply(Vec x, Vec y) {
  to_device(x, *input_);
  equation_->apply(*input_, *output_);
  from_device(*output_, y);
}

/// Leaves the residual in `work_`.
double PetscRanks::residual_norm() {
  multiply(x_, work_);
  check(VecAYPX(work_, -1, b_));
  return two_norm(work_);
}

SolveReport PetscRanks::solve(detail::EquationState<double>& equation,
                              const DeviceBuffer<double>& b, DeviceBuffer<double>& x,
                              const SolverOptions& options) {
  equation_ = &equation;
  if (rows_.empty()) {
    number_rows();
    make_solver(options);
  }
  update_matrix();
  from_device(b, b_);
  from_device(x, x_);
  const double size = two_norm(b_), goal = std::max(options.rtol * size, options.atol);
  if (size == 0) check(VecSet(x_, 0));

  // PETSc's verdict rests on a recurrence, or on no norm at all, so the true residual decides. Each
  // round solves for a correction, which also suits methods that take no guess.
  SolveReport report{.backend = equation.domain().backend.name()};
  Owned<Vec> correction;
  check(VecDuplicate(x_, correction.out()));
  KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
  double residual = residual_norm();
  for (double before = HUGE_VAL; residual > goal && residual < 0.9 * before && reason >= 0 &&
                                 report.iterations < options.max_iterations;) {
    PetscInt iterations = 0;
    check(KSPSetTolerances(ksp_, 0.95 * goal / residual, 0, PETSC_DEFAULT,
                           options.max_iterations - report.iterations));
    check(KSPSolve(ksp_, work_, correction));
    check(KSPGetConvergedReason(ksp_, &reason));
    check(KSPGetIterationNumber(ksp_, &iterations));
    report.iterations += static_cast<int>(iterations);
    if (std::isfinite(two_norm(correction))) check(VecAXPY(x_, 1, correction));
    before = std::exchange(residual, residual_norm());
  }
  to_device(x_, x);

  report.relative_residual = size > 0 ? residual / size : 0;
  report.converged = residual <= goal;
  if (report.converged) {
    report.reason = StopReason::converged;
    report.message = "converged";
  } else {
    report.reason = report.iterations >= options.max_iterations ? StopReason::iteration_limit
                    : reason < 0                                ? StopReason::breakdown
                                                                : StopReason::stagnation;
    report.message =
        fmt::format("{} at a relative residual of {:.2g}; PETSc says {}", to_string(report.reason),
                    report.relative_residual, KSPConvergedReasons[reason]);
  }
  return report;
}

}  // namespace fvaccel::mpi
