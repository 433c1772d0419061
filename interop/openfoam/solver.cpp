// `solver fvaccel;` in fvSolution. Only this file includes OpenFOAM.
#include <cfenv>
#include <numeric>

#include "Time.H"
#include "cyclicLduInterface.H"
#include "cyclicLduInterfaceField.H"
#include "interop/openfoam/coarse_space.hpp"
#include "interop/openfoam/krylov.hpp"
#include "interop/openfoam/local_system.hpp"
#include "interop/rank_backend.hpp"
#include "lduMatrix.H"
#include "processorLduInterfaceField.H"

static_assert(std::is_same_v<Foam::scalar, double> && std::is_same_v<Foam::label, fvaccel::Index>,
              "fvaccel needs an OpenFOAM with double precision and 32-bit labels");

namespace fvaccel::openfoam {
namespace {

using Foam::label;
using Foam::scalarField;
using Coefficients = Foam::FieldField<Foam::Field, double>;

template <class T>
std::span<const T> view(const Foam::UList<T>& list) {
  return {list.cdata(), static_cast<std::size_t>(list.size())};
}

/// OpenFOAM traps floating-point exceptions, which vectorised loops raise in lanes that they drop.
class TrapsOff {
 public:
  TrapsOff() { std::feholdexcept(&saved_); }
  ~TrapsOff() { std::fesetenv(&saved_); }
  TrapsOff(const TrapsOff&) = delete;
  TrapsOff& operator=(const TrapsOff&) = delete;

 private:
  std::fenv_t saved_{};
};

struct Setup {
  explicit Setup(const Backend& backend) : local(backend) {}
  LocalSystem local;
  std::optional<CoarseSpace> coarse;
};

/// Lives in the mesh's registry, because OpenFOAM makes a new solver for every solve.
struct Kept : Foam::regIOobject {
  explicit Kept(const Foam::IOobject& io) : regIOobject(io) {}
  bool writeData(Foam::Ostream& /*out*/) const override { return true; }

  std::string backend_name;
  std::optional<Setup> setup;
};

/// Adds the interfaces' part to a product, through OpenFOAM's own update on the host.
class Interfaces {
 public:
  Interfaces(const Backend& backend, const Foam::lduMatrix& matrix,
             const Coefficients& coefficients, const Foam::lduInterfaceFieldPtrsList& fields,
             Foam::direction component)
      : matrix_(matrix),
        coefficients_(coefficients),
        fields_(fields),
        component_(component),
        x_(matrix.diag().size(), 0.0),
        y_(x_.size(), 0.0),
        cells_(touched_cells()),
        host_(cells_.size()),
        packed_(backend, cells_.size()),
        pack_(selection(backend)) {}

  void add_product(const Vector& x, Vector& y) {
    pack_.spmv(x, packed_);
    packed_.download(host_);
    for (std::size_t k = 0; k < cells_.size(); ++k) x_[cells_[k]] = host_[k];
    const label first_request = Foam::UPstream::nRequests();
    matrix_.initMatrixInterfaces(true, coefficients_, fields_, x_, y_, component_);
    matrix_.updateMatrixInterfaces(true, coefficients_, fields_, x_, y_, component_, first_request);
    for (std::size_t k = 0; k < cells_.size(); ++k) host_[k] = std::exchange(y_[cells_[k]], 0);
    packed_.upload(host_);
    pack_.spmv_on(0, 1, packed_, 1, y, Op::transposed);
  }

 private:
  /// Processor and cyclic patches touch only the cells beside them. Others may touch any.
  std::vector<Index> touched_cells() const {
    std::vector<bool> touched(x_.size());
    for (label i = 0; i < fields_.size(); ++i) {
      if (!fields_.set(i)) continue;
      if (!Foam::isA<Foam::processorLduInterfaceField>(fields_[i]) &&
          !Foam::isA<Foam::cyclicLduInterfaceField>(fields_[i])) {
        touched.assign(touched.size(), true);
      }
      for (const label cell : matrix_.lduAddr().patchAddr(i)) touched[cell] = true;
    }
    std::vector<Index> cells;
    for (label cell = 0; cell < x_.size(); ++cell) {
      if (touched[cell]) cells.push_back(cell);
    }
    return cells;
  }

  DeviceCsrMatrix<double> selection(const Backend& backend) const {
    std::vector<Index> offsets(cells_.size() + 1);
    std::iota(offsets.begin(), offsets.end(), 0);
    return DeviceCsrMatrix<double>(backend, cells_.size(), x_.size(), offsets, cells_,
                                   std::vector(cells_.size(), 1.0));
  }

  const Foam::lduMatrix& matrix_;
  const Coefficients& coefficients_;
  const Foam::lduInterfaceFieldPtrsList& fields_;
  Foam::direction component_;
  scalarField x_, y_;
  std::vector<Index> cells_;
  std::vector<double> host_;
  Vector packed_;
  DeviceCsrMatrix<double> pack_;
};

class Solver : public Foam::lduMatrix::solver {
 public:
  using solver::solver;

  static inline const Foam::word name = "fvaccel";
  const Foam::word& type() const override { return name; }

  Foam::solverPerformance solve(scalarField& psi, const scalarField& source,
                                Foam::direction component) const override {
    Foam::solverPerformance performance(name, fieldName_);
    scalarField residual(psi.size()), work(psi.size());
    matrix_.Amul(residual, psi, interfaceBouCoeffs_, interfaces_, component);
    const double scale = normFactor(psi, source, residual, work);
    Foam::subtract(residual, source, residual);
    matrix_.setResidualField(residual, fieldName_, true);
    performance.initialResidual() = performance.finalResidual() =
        Foam::gSumMag(residual, comm()) / scale;
    if (!is_finished(performance)) {
      try {
        const TrapsOff traps_off;
        iterate(psi, source, component, scale, residual, performance);
      } catch (const std::exception& error) {
        FatalErrorInFunction << "fvaccel cannot solve for " << fieldName_ << ": " << error.what()
                             << Foam::exit(Foam::FatalError);
      }
    }
    matrix_.setResidualField(residual, fieldName_, false);
    return performance;
  }

 private:
  label comm() const { return matrix_.mesh().comm(); }

  bool is_finished(Foam::solverPerformance& performance) const {
    const bool converged = performance.checkConvergence(tolerance_, relTol_, log_);
    const label done = performance.nIterations();
    return done >= minIter_ && (converged || done >= maxIter_);
  }

  /// Solves for corrections, so that jumps on patches, which act on psi alone, stay out of the
  /// Krylov method. The residual that ends the solve is always from OpenFOAM's own product.
  void iterate(scalarField& psi, const scalarField& source, Foam::direction component, double scale,
               scalarField& residual, Foam::solverPerformance& performance) const {
    std::optional<Setup> unkept;
    Setup& setup = find_setup(component, unkept);
    LocalSystem& local = setup.local;
    Foam::lduInterfaceFieldPtrsList others(interfaces_);
    const LocalSystem::Change change = local.update(
        {view(matrix_.lduAddr().lowerAddr()), view(matrix_.lduAddr().upperAddr()),
         view(matrix_.diag()), view(matrix_.upper()), view(matrix_.lower()), take_cyclics(others)});
    update_coarse_space(setup, change);
    std::optional<Interfaces> interfaces;
    if (others.count_nonnull() > 0) {
      interfaces.emplace(local.backend(), matrix_, interfaceBouCoeffs_, others, component);
    }
    Vector left_over(local.backend(), setup.coarse ? psi.size() : 0);
    const CoupledSystem system{.multiply =
                                   [&](const Vector& x, Vector& y) {
                                     local.matrix().spmv(x, y);
                                     if (interfaces) interfaces->add_product(x, y);
                                   },
                               .precondition =
                                   [&](const Vector& r, Vector& z) {
                                     local.multigrid().precondition(r, z);
                                     if (!setup.coarse) return;
                                     system.multiply(z, left_over);
                                     axpby(1, r, -1, left_over);
                                     setup.coarse->correct(left_over, z);
                                   },
                               .sum =
                                   [&](double own) {
                                     return Foam::returnReduce(own, Foam::sumOp<double>(),
                                                               Foam::UPstream::msgType(), comm());
                                   },
                               .go_on =
                                   [&](double norm) {
                                     ++performance.nIterations();
                                     performance.finalResidual() = norm / scale;
                                     return !is_finished(performance);
                                   }};

    for (double before = HUGE_VAL;
         performance.finalResidual() < before && !is_finished(performance);) {
      before = performance.finalResidual();
      Vector r(local.backend(), view(residual));
      const Vector correction =
          matrix_.symmetric() ? conjugate_gradients(system, r) : bicgstab(system, r);
      correction.download({residual.data(), r.size()});
      psi += residual;
      matrix_.Amul(residual, psi, interfaceBouCoeffs_, interfaces_, component);
      Foam::subtract(residual, source, residual);
      performance.finalResidual() = Foam::gSumMag(residual, comm()) / scale;
    }
    if (!std::isfinite(performance.finalResidual()))
      throw InvalidArgument("the residual is not finite");
    performance.checkConvergence(tolerance_, relTol_, log_);
    local.note_convergence(performance.nIterations(),
                           std::log10(performance.initialResidual() / performance.finalResidual()));
    if (log_ >= 2) {
      Foam::Info << "fvaccel: " << fieldName_ << " on " << local.backend().name().c_str()
                 << "; setups " << local.setups() << ", refreshes " << local.refreshes()
                 << Foam::endl;
    }
  }

  /// Takes plain cyclic patches out of the list, as matrix entries, so that multigrid sees them.
  CooArrays<double> take_cyclics(Foam::lduInterfaceFieldPtrsList& fields) const {
    CooArrays<double> entries;
    for (label i = 0; i < fields.size(); ++i) {
      if (!fields.set(i) || !Foam::isA<Foam::cyclicLduInterfaceField>(fields[i])) continue;
      const auto& field = dynamic_cast<const Foam::cyclicLduInterfaceField&>(fields[i]);
      const auto* patch = dynamic_cast<const Foam::cyclicLduInterface*>(&fields[i].interface());
      if (!patch || (field.doTransform() && field.rank() > 0)) continue;
      add_patch(i, matrix_.lduAddr().patchAddr(patch->neighbPatchID()), entries);
      fields.set(i, nullptr);
    }
    return entries;
  }

  /// Unsymmetric equations do without: their relaxed diagonals keep errors local.
  void update_coarse_space(Setup& setup, LocalSystem::Change own_change) const {
    const label comm = this->comm(), tag = Foam::UPstream::msgType();
    if (!Foam::UPstream::is_parallel(comm) || !matrix_.symmetric()) return setup.coarse.reset();
    const auto change = static_cast<LocalSystem::Change>(
        Foam::returnReduce(static_cast<label>(own_change), Foam::maxOp<label>(), tag, comm));
    if (setup.coarse && change == LocalSystem::Change::none) return;
    if (!setup.coarse || change == LocalSystem::Change::pattern) {
      const auto sum = [=](std::span<double> values) {
        Foam::reduce(values.data(), static_cast<int>(values.size()), Foam::sumOp<double>(), tag,
                     comm);
      };
      setup.coarse.emplace(
          setup.local.backend(), setup.local.host(),
          CoarseSpace::Ranks{Foam::UPstream::myProcNo(comm), Foam::UPstream::nProcs(comm), sum});
    }
    setup.coarse->set_values(setup.local.host(), processor_entries(setup.coarse->clusters()));
  }

  /// Each entry's column is the label that the other rank gives the cell across the face.
  CooArrays<double> processor_entries(const std::vector<Index>& labels) const {
    const Foam::labelUList own(const_cast<Index*>(labels.data()),
                               static_cast<label>(labels.size()));
    constexpr auto mode = Foam::UPstream::commsTypes::nonBlocking;
    const label first_request = Foam::UPstream::nRequests();
    std::vector<label> patches;
    for (label i = 0; i < interfaces_.size(); ++i) {
      const auto* field = dynamic_cast<const Foam::processorLduInterfaceField*>(interfaces_.get(i));
      if (!field || (field->doTransform() && field->rank() > 0)) continue;
      patches.push_back(i);
      interfaces_[i].interface().initInternalFieldTransfer(mode, own);
    }
    Foam::UPstream::waitRequests(first_request);
    CooArrays<double> entries;
    for (const label i : patches)
      add_patch(i, interfaces_[i].interface().internalFieldTransfer(mode, own)(), entries);
    return entries;
  }

  void add_patch(label patch, const Foam::labelUList& columns, CooArrays<double>& entries) const {
    const Foam::labelUList& rows = matrix_.lduAddr().patchAddr(patch);
    entries.rows.insert(entries.rows.end(), rows.begin(), rows.end());
    entries.columns.insert(entries.columns.end(), columns.begin(), columns.end());
    for (const double coefficient : interfaceBouCoeffs_[patch])
      entries.values.push_back(-coefficient);
  }

  /// A mesh without a registry, such as a level of GAMG, has nowhere to keep it but `unkept`.
  Setup& find_setup(Foam::direction component, std::optional<Setup>& unkept) const {
    // The type that reads a word with or without quotes.
    const std::string backend =
        controlDict_.getOrDefault<Foam::wordRe>("backend", Foam::wordRe("auto"));
    if (!matrix_.mesh().hasDb()) return unkept.emplace(own_backend(backend));
    const Foam::objectRegistry& registry = matrix_.mesh().thisDb();
    const Foam::word key = "fvaccel." + fieldName_ + '.' + Foam::name(label{component});
    Kept* kept = registry.getObjectPtr<Kept>(key);
    if (!kept)
      kept = &Kept::store(new Kept(Foam::IOobject(key, registry.time().constant(), registry)));
    if (!kept->setup || kept->backend_name != backend) {
      kept->setup.emplace(own_backend(backend));
      kept->backend_name = backend;
    }
    return *kept->setup;
  }

  Backend own_backend(const std::string& kind) const {
    const auto gather = [&](label own) { return Foam::UPstream::allGatherValues(own, comm()); };
    const detail::Seat own = detail::own_seat();
    const auto nodes = gather(own.node), first_cores = gather(own.first_core),
               cores = gather(own.cores);
    std::vector<detail::Seat> seats(nodes.size());
    for (label rank = 0; rank < nodes.size(); ++rank) {
      seats[rank] = {nodes[rank], first_cores[rank], cores[rank]};
    }
    return detail::rank_backend(kind, matrix_.diag().size(), seats,
                                Foam::UPstream::myProcNo(comm()));
  }
};

const Foam::lduMatrix::solver::addsymMatrixConstructorToTable<Solver> for_symmetric_matrices(
    Solver::name);
const Foam::lduMatrix::solver::addasymMatrixConstructorToTable<Solver> for_other_matrices(
    Solver::name);

}  // namespace
}  // namespace fvaccel::openfoam
