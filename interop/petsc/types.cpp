// The Mat type and the PC type "fvaccel". Only this file needs PETSc's private headers.
#include <petsc/private/matimpl.h>
#include <petsc/private/pcimpl.h>

#include <optional>

#include "backend/core/queue.hpp"
#include "fvaccel/linear_solver.hpp"
#include "interop/petsc/support.hpp"
#include "interop/rank_backend.hpp"

namespace fvaccel {
namespace petsc {
namespace {

std::vector<detail::Seat> world_seats;
int world_rank = 0;

/// A device copy of a matrix that lives on one rank, with vectors to apply things to.
class Mirror {
 public:
  /// Keeps the device matrix, and says so, if only the values are new.
  bool update(Mat source) {
    HostRows host = read_rows(source);
    const std::vector<double> values = std::move(host.values);
    if (matrix_ && host.cols == pattern_.cols && host.offsets == pattern_.offsets &&
        host.columns == pattern_.columns) {
      matrix_->update_values(values);
      return true;
    }
    matrix_.reset();
    char name[256] = "auto";
    check(PetscOptionsGetString(as_object(source)->options, nullptr, "-fvaccel_backend", name,
                                sizeof name, nullptr));
    matrix_.emplace(world_backend(name, host.rows()), host.rows(), host.cols, host.offsets,
                    host.columns, values);
    pattern_ = std::move(host);
    return false;
  }

  const DeviceCsrMatrix<double>& matrix() const { return *matrix_; }

  template <class Operation>
  void apply(Vec x, Vec y, Operation operation) const {
    using Buffer = DeviceBuffer<double>;
    const Backend& backend = matrix_->backend();
    const Borrowed<const double> input(x);
    const Borrowed<double> output(y);
    if (backend.name().starts_with("cpu:")) {
      Buffer result = Buffer::wrap(backend, output.data(), output.size());
      operation(Buffer::wrap(backend, const_cast<double*>(input.data()), input.size()), result);
    } else {
      Buffer result = detail::Queue(backend).allocate<double>(output.size());
      operation(Buffer(backend, input), result);
      result.download(output);
    }
  }

 private:
  HostRows pattern_;
  std::optional<DeviceCsrMatrix<double>> matrix_;
};

// The Mat is an AIJ matrix in everything but MatMult, so whatever works with AIJ works with it.

struct Product {
  Mirror mirror;
  std::optional<PetscObjectState> state;  ///< of the matrix, when it was copied
  PetscObjectState parent_state = 0;      ///< of the parallel matrix that it is a block of
};

Product& product_of(Mat matrix) {
  constexpr const char* key = "fvaccel product";
  PetscObject found = nullptr;
  check(PetscObjectQuery(as_object(matrix), key, &found));
  if (!found) {
    Owned<PetscContainer> container;
    check(PetscContainerCreate(PETSC_COMM_SELF, container.out()));
#if PETSC_VERSION_LT(3, 23, 0)
    check(PetscContainerSetUserDestroy(container, [](void* product) {
      return guarded([&] { delete static_cast<Product*>(product); });
    }));
#else
    check(PetscContainerSetCtxDestroy(container, [](auto slot) {
      return guarded([&] { delete *reinterpret_cast<Product**>(slot); });
    }));
#endif
    check(PetscContainerSetPointer(container, new Product));
    found = as_object<PetscContainer>(container);
    check(PetscObjectCompose(as_object(matrix), key, found));
  }
  void* product = nullptr;
  check(PetscContainerGetPointer(reinterpret_cast<PetscContainer>(found), &product));
  return *static_cast<Product*>(product);
}

PetscErrorCode multiply(Mat matrix, Vec x, Vec y) {
  return guarded([&] {
    Product& product = product_of(matrix);
    if (product.state != as_object(matrix)->state) {
      product.mirror.update(matrix);
      product.state = as_object(matrix)->state;
    }
    product.mirror.apply(x, y,
                         [&](const auto& in, auto& out) { product.mirror.matrix().spmv(in, out); });
  });
}

PetscErrorCode (*aij_parallel_multiply)(Mat, Vec, Vec) = nullptr;

/// PETSc exchanges the halo and adds its part, while the device multiplies by the rank's own block.
PetscErrorCode parallel_multiply(Mat matrix, Vec x, Vec y) {
  return guarded([&] {
    Mat block = nullptr;
    check(MatMPIAIJGetSeqAIJ(matrix, &block, nullptr, nullptr));
    block->ops->mult = multiply;
    // Some operations write into the block without marking it as changed.
    Product& product = product_of(block);
    const PetscObjectState state = as_object(matrix)->state;
    if (std::exchange(product.parent_state, state) != state) product.state.reset();
    check(aij_parallel_multiply(matrix, x, y));
  });
}

PetscErrorCode create_matrix(Mat matrix) {
  return guarded([&] {
    int ranks = 1;
    check_mpi(MPI_Comm_size(PetscObjectComm(as_object(matrix)), &ranks));
    check(MatSetType(matrix, ranks == 1 ? MATSEQAIJ : MATMPIAIJ));
    check(PetscObjectCompose(as_object(matrix), "fvaccel product", nullptr));
    if (ranks > 1) aij_parallel_multiply = matrix->ops->mult;
    matrix->ops->mult = ranks == 1 ? multiply : parallel_multiply;
  });
}

/// One multigrid cycle on the rank's own block.
struct Preconditioner {
  // Off, because GMRES and CG trust a preconditioner to be linear to the last digit.
  PetscBool mixed_precision = PETSC_FALSE;
  Mirror mirror;
  std::optional<LinearSolver<double>> solver;
  int setups = 0, refreshes = 0;

  static Preconditioner& of(PC pc) { return *static_cast<Preconditioner*>(pc->data); }

  void set_up(Mat matrix) {
    Mat block = nullptr;
    check(MatGetDiagonalBlock(matrix, &block));
    std::optional<LinearSolver<double>> earlier = std::exchange(solver, std::nullopt);
    if (mirror.update(block) && earlier) {
      earlier->refresh();
      solver = std::move(earlier);
      ++refreshes;
    } else {
      earlier.reset();
      solver.emplace(mirror.matrix(),
                     SolverOptions{.mixed_precision = mixed_precision == PETSC_TRUE});
      ++setups;
    }
  }

  void apply(Vec r, Vec z) {
    if (!solver) throw InvalidArgument("the preconditioner's last setup failed");
    mirror.apply(r, z, [&](const auto& in, auto& out) { solver->precondition(in, out); });
  }

  void view(PetscViewer viewer) const {
    PetscBool is_text = PETSC_FALSE;
    check(PetscObjectTypeCompare(as_object(viewer), PETSCVIEWERASCII, &is_text));
    if (!is_text || !solver) return;
    check(PetscViewerASCIIPrintf(viewer,
                                 "  multigrid on %s in %s precision; setups %d, refreshes %d\n",
                                 mirror.matrix().backend().name().c_str(),
                                 mixed_precision ? "mixed" : "double", setups, refreshes));
  }
};

/// PETSc's macro needs the second parameter's name, and its type depends on the version.
template <class Items>
PetscErrorCode read_options(PC pc, Items PetscOptionsObject) {
  PetscBool& mixed = Preconditioner::of(pc).mixed_precision;
  return PetscOptionsBool("-pc_fvaccel_mixed_precision",
                          "Cycle in float; for flexible Krylov methods", nullptr, mixed, &mixed,
                          nullptr);
}

PetscErrorCode create_preconditioner(PC created) {
  _PCOps& ops = *created->ops;
  ops.setfromoptions = read_options;
  ops.setup = [](PC pc) { return guarded([&] { Preconditioner::of(pc).set_up(pc->pmat); }); };
  ops.apply = [](PC pc, Vec r, Vec z) {
    return guarded([&] { Preconditioner::of(pc).apply(r, z); });
  };
  ops.view = [](PC pc, PetscViewer to) {
    return guarded([&] { Preconditioner::of(pc).view(to); });
  };
  ops.reset = [](PC pc) {
    return guarded([&] { Preconditioner::of(pc) = {Preconditioner::of(pc).mixed_precision}; });
  };
  ops.destroy = [](PC pc) {
    return guarded([&] { delete static_cast<Preconditioner*>(std::exchange(pc->data, nullptr)); });
  };
  return guarded([&] { created->data = new Preconditioner; });
}

}  // namespace

Backend world_backend(const std::string& name, std::size_t rows) {
  return detail::rank_backend(name, rows, world_seats, world_rank);
}

int world_threads() { return detail::rank_threads(world_seats, world_rank); }

}  // namespace petsc

void register_petsc_types() {
  using namespace petsc;
  // Now, because a block's preconditioner is set up by its rank alone.
  int ranks = 1;
  check_mpi(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  check_mpi(MPI_Comm_rank(PETSC_COMM_WORLD, &world_rank));
  const detail::Seat seat = detail::own_seat();
  world_seats.resize(ranks);
  check_mpi(MPI_Allgather(&seat, sizeof seat, MPI_BYTE, world_seats.data(), sizeof seat, MPI_BYTE,
                          PETSC_COMM_WORLD));
  check(MatRegister("fvaccel", create_matrix));
  check(PCRegister("fvaccel", create_preconditioner));
}

}  // namespace fvaccel

/// What `-dll_append` calls: the name comes from the library's.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" PetscErrorCode PetscDLLibraryRegister_fvaccel_petsc() {
  return fvaccel::petsc::guarded(fvaccel::register_petsc_types);
}
