// Outer iteration, floating parts and inactive cells, around the linear solve.
#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "backend/core/matrix_state.hpp"
#include "mesh/assembly/anderson.hpp"
#include "mesh/assembly/equation.hpp"
#include "solver/rounds.hpp"

namespace fvaccel::fv {

using detail::Queue;
using detail::sized;

template <Real T>
class Solver<T>::State {
 public:
  using Values = DeviceBuffer<T>;

  State(std::shared_ptr<detail::EquationState<T>> equation, SolverOptions options,
        OuterOptions outer)
      : options(std::move(options)),
        equation_(std::move(equation)),
        domain_(equation_->domain()),
        first_options_(this->options),
        outer_(outer),
        moments_(domain_.backend, 1) {
    if (outer.max_iterations < 1 || !(outer.max_imbalance >= 0) ||
        !(outer.fallback_rtol >= 0 && outer.fallback_rtol < 1)) {
      throw InvalidArgument(
          "the outer iteration limit must be positive, the imbalance not negative, and "
          "fallback_rtol from 0 to below 1");
    }
  }

  Report solve(Field<T>& field) {
    Values& u = detail::scalar_values(domain_, field, Location::cells, "u");
    if (equation_->has_stepped()) equation_->restart(equation_->time());
    if (equation_->inputs().uses_u) equation_->assemble(&u);
    equation_->assemble_if_needed(&u);
    return solve_assembled(u);
  }

  Report step(Field<T>& field, double dt) {
    Values& u = detail::scalar_values(domain_, field, Location::cells, "u");
    equation_->begin_step(u, dt);
    try {
      equation_->assemble(&u);
      Report report = solve_assembled(u);
      if (report.singular_parts > report.floating_parts && !equation_->inputs().active.is_given()) {
        throw InvalidArgument(fmt::format(
            "a step of {} is too long for this precision: its time derivative is lost in rounding, "
            "and nothing else fixes the level of u",
            dt));
      }
      if (report.converged && report.iterations == 0) nudge(u, report);
      report.converged ? equation_->accept_step(u) : equation_->reject_step(u);
      return report;
    } catch (...) {
      equation_->reject_step(u);
      throw;
    }
  }

  SolverOptions options;

 private:
  /// A step's right-hand side holds u / dt, so a short step can start within the tolerance, and
  /// would leave u as it is for ever. Unless its residual is mere rounding, it gets a few
  /// iterations.
  void nudge(Values& u, Report& report) {
    const Values& b = balanced_rhs(u, report);
    const auto& matrix = *detail::MatrixState<T>::of(equation_->matrix());
    Queue queue(domain_.backend);
    queue.launch(u.size(), kernels::RowSizes<T>{
                               queue.read(matrix.csr().offsets), queue.read(matrix.csr().columns),
                               queue.read(matrix.values), queue.read(u), queue.read(b),
                               equation_->inputs().active.input(queue), domain_.counted(queue),
                               queue.write(moments_)});
    auto squares = queue.fetch(moments_);
    domain_.combine(squares);
    const double rounding = 2 * std::numeric_limits<T>::epsilon() * std::sqrt(squares[1]);
    if (!(report.relative_residual * std::sqrt(squares[0]) > std::max(rounding, options.atol)))
      return;

    SolverOptions few = options;
    few.rtol = 0.1 * report.relative_residual;
    few.max_iterations = std::min(options.max_iterations, 3);
    few.callback = nullptr;
    const SolveReport solved = solve_linear(b, u, few, 1);
    add_work(solved, report);
    if (solved.relative_residual < report.relative_residual) {
      report.history.push_back(report.relative_residual = solved.relative_residual);
    } else {
      u.copy_from(equation_->step_start());
    }
  }

  Report solve_assembled(Values& u) {
    detail::check_options(options, first_options_);
    Report report;
    if (equation_->inputs().uses_u || equation_->is_limited()) {
      iterate(u, report);
    } else {
      static_cast<SolveReport&>(report) = solve_linear(balanced_rhs(u, report), u, options, 1);
    }
    if (report.reason == StopReason::stagnation &&
        report.relative_residual <= outer_.fallback_rtol) {
      report.converged = true;
      report.reason = StopReason::converged;
      report.message = "converged as far as rounding allows";
    }
    if (!report.converged && report.reason != StopReason::callback) throw NotConverged(report);
    return report;
  }

  /// Picard iteration. Each linear solve only has to gain a little on the outer residual.
  void iterate(Values& u, Report& report) {
    const bool uses_u = equation_->inputs().uses_u;
    // A limiter switches between branches, and undamped iterates then swing between them.
    const double full_step = equation_->is_limited() ? 0.7 : 1;
    double relaxation = full_step, last = HUGE_VAL;
    if (equation_->is_limited()) start_mixing();
    SolverOptions inner = options;
    inner.rtol = 0;
    inner.callback = nullptr;
    SolveReport solved{.converged = true};
    report.backend = domain_.backend.name();
    const auto stop = [&](StopReason reason, const std::string& why) {
      report.converged = reason == StopReason::converged;
      report.reason = reason;
      report.message = fmt::format("{} after {} outer iterations, at a relative residual of {:.3g}",
                                   why, report.outer_iterations, report.relative_residual);
    };
    for (int& count = report.outer_iterations;; ++count) {
      const Values& b = balanced_rhs(u, report);
      Values& r = sized(x_, u.size());
      equation_->apply(u, r);
      axpby<T>(1, b, -1, r);
      const double size = std::sqrt(inner_product(b, b)), residual = std::sqrt(inner_product(r, r));
      const double goal = std::max(options.rtol * size, options.atol);
      report.relative_residual = size > 0 ? residual / size : residual;
      report.history.push_back(report.relative_residual);
      if (!std::isfinite(residual + size)) return stop(StopReason::breakdown, "diverged");
      if (residual <= goal) return stop(StopReason::converged, "converged");
      if (!solved.converged && residual > 0.9 * last) {
        return stop(solved.reason, "a linear solve failed (" + solved.message + ")");
      }
      if (count > 0 && options.callback && !options.callback(count, report.relative_residual)) {
        return stop(StopReason::callback, "stopped by the callback");
      }
      if (count == outer_.max_iterations)
        return stop(StopReason::iteration_limit, "reached the limit");

      if (uses_u) {
        relaxation = residual < last ? std::min(full_step, 1.1 * relaxation)
                                     : std::max(0.1, 0.6 * relaxation);
      }
      last = residual;
      // The first solve starts from a mere guess, so it goes further and is taken whole.
      inner.atol = std::max(0.3 * goal, (count == 0 ? 1e-4 : 0.03) * residual);
      const bool is_whole = count == 0 || size == 0;
      if (mixer_) mixer_->start(u);
      solved = solve_linear(b, u, inner, is_whole ? 1 : relaxation);
      if (mixer_ && !is_whole) mixer_->mix(u);
      add_work(solved, report);
      if (uses_u) equation_->assemble(&u);
    }
  }

  static void add_work(const SolveReport& solved, Report& report) {
    report.method = solved.method;
    report.levels = solved.levels;
    report.singular_parts = solved.singular_parts;
    report.iterations += solved.iterations;
    report.setup_seconds += solved.setup_seconds;
    report.solve_seconds += solved.solve_seconds;
    report.rebuilt = report.rebuilt || solved.rebuilt;
  }

  void start_mixing() {
    if (mixer_) return mixer_->forget();
    mixer_.emplace(
        domain_.backend, domain_.cell_count(),
        [this](const Values& x, const Values& y) { return inner_product(x, y); },
        [this](double alpha, const Values& x, Values& y) { update(whole(), &x, alpha, 1, y); });
  }

  /// Takes u the fraction `relaxation` of the way to the solution, but not in inactive cells.
  SolveReport solve_linear(const Values& b, Values& u, const SolverOptions& settings,
                           double relaxation) {
    const bool in_place = relaxation == 1 && !equation_->inputs().active.is_given();
    Values& x = in_place ? u : sized(x_, u.size());
    if (!in_place) update(whole(), &u, 1, 0, x, /*keeps_inactive=*/false);
    SolveReport report = domain_.ranks ? domain_.ranks->solve(*equation_, b, x, settings)
                                       : solve_here(b, x, settings);
    for_floating_parts([&](Part part, const kernels::CellTotals& totals) {
      if (totals[kernels::levelled] != 0) return;
      update(part, nullptr, -moments(x, x, part)[0] / totals[kernels::active_volume], 1, x);
    });
    if (!in_place) update(whole(), &x, relaxation, 1 - relaxation, u);
    return report;
  }

  SolveReport solve_here(const Values& b, Values& x, const SolverOptions& settings) try {
    if (!linear_) linear_.emplace(equation_->matrix(), settings);
    linear_->options() = settings;
    const auto apply = [&](const Values& in, Values& out) {
      equation_->apply(in, out, settings.stream);
    };
    return equation_->is_two_point() ? linear_->solve(b, x) : linear_->solve(apply, b, x);
  } catch (const InvalidMatrix& error) {
    // Assembly has found the values finite, so this is a zero on the diagonal.
    if (error.row < 0) throw;
    throw InvalidArgument(
        fmt::format("nothing determines u in {}: no diffusion, outflow, reaction "
                    "or capacity acts there{}",
                    domain_.describe(Location::cells, Index(error.row)), guess_hint()));
  }

  const char* guess_hint() const {
    return equation_->inputs().uses_u ? ", at the present u; another guess may help" : "";
  }

  /// The right-hand side, less the net source of each part that nothing can leave.
  const Values& balanced_rhs(const Values& u, Report& report) {
    const Values* b = &equation_->rhs(u);
    report.floating_parts = 0;
    report.removed_imbalance = 0;
    for_floating_parts([&](Part part, const kernels::CellTotals& totals) {
      const double net = totals[kernels::net_source], gross = totals[kernels::gross_source];
      if (std::fabs(net) > outer_.max_imbalance * gross && outer_.max_imbalance < 1) {
        const std::string where = domain_.part_starts.size() == 2
                                      ? ""
                                      : " in the part of the mesh that holds " +
                                            domain_.describe(Location::cells, part.first);
        throw InconsistentSystem(
            fmt::format("there is no steady state: no boundary fixes the level of u{}, and sources "
                        "and fluxes sum to {:.6g}, which is {:.3g}% of their total size{}",
                        where, net, 100 * std::fabs(net) / gross, guess_hint()),
            net);
      }
      if (b != &b_) sized(b_, u.size()).copy_from(*std::exchange(b, &b_));
      update(part, &domain_.volume, -net / totals[kernels::active_volume], 1, b_);
      ++report.floating_parts;
      report.removed_imbalance += net;
    });
    return *b;
  }

  struct Part {
    Index first, count;
  };
  Part whole() const { return {0, domain_.cell_count()}; }

  template <class Visit>
  void for_floating_parts(Visit visit) const {
    const std::vector<Index>& starts = domain_.part_starts;
    for (std::size_t k = 0; k + 1 < starts.size(); ++k) {
      const kernels::CellTotals& totals = equation_->part_totals()[k];
      if (totals[kernels::anchored] == 0) visit({starts[k], starts[k + 1] - starts[k]}, totals);
    }
  }

  /// y = alpha x + beta y in a part's active cells. Without x, alpha is added.
  void update(Part part, const Values* x, double alpha, double beta, Values& y,
              bool keeps_inactive = true) const {
    Queue queue(domain_.backend);
    queue.launch(part.count, kernels::UpdateActive<T>{part.first,
                                                      equation_->inputs().active.input(queue),
                                                      {x ? queue.read(*x) : nullptr, T(alpha)},
                                                      T(beta),
                                                      keeps_inactive,
                                                      queue.write(y)});
  }

  double inner_product(const Values& x, const Values& y) { return moments(x, y, whole())[1]; }
  kernels::Totals<2> moments(const Values& x, const Values& y, Part part) {
    Queue queue(domain_.backend);
    queue.launch(part.count,
                 kernels::Moments<T>{part.first, queue.read(domain_.volume), queue.read(x),
                                     queue.read(y), equation_->inputs().active.input(queue),
                                     domain_.counted(queue), queue.write(moments_)});
    auto totals = queue.fetch(moments_);
    domain_.combine(totals);
    return totals;
  }

  std::shared_ptr<detail::EquationState<T>> equation_;
  const detail::DomainState<T>& domain_;
  const SolverOptions first_options_;
  OuterOptions outer_;
  std::optional<LinearSolver<T>> linear_;
  std::optional<detail::Anderson<T>> mixer_;
  DeviceBuffer<kernels::Totals<2>> moments_;
  Values x_{domain_.backend}, b_{domain_.backend};
};

template <Real T>
Solver<T>::Solver(Equation<T>& equation, SolverOptions options, OuterOptions outer)
    : state_(
          std::make_unique<State>(detail::FvAccess::state(equation), std::move(options), outer)) {}

template <Real T>
Solver<T>::Solver(Solver&&) noexcept = default;
template <Real T>
Solver<T>& Solver<T>::operator=(Solver&&) noexcept = default;
template <Real T>
Solver<T>::~Solver() = default;

template <Real T>
SolverOptions& Solver<T>::options() {
  return state().options;
}

template <Real T>
Report Solver<T>::solve(Field<T>& u) {
  return state().solve(u);
}

template <Real T>
Report Solver<T>::step(Field<T>& u, double dt) {
  return state().step(u, dt);
}

template <Real T>
typename Solver<T>::State& Solver<T>::state() {
  if (!state_) throw InvalidArgument("the solver was moved from");
  return *state_;
}

template class Solver<float>;
template class Solver<double>;

}  // namespace fvaccel::fv
