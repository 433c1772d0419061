// The public solver: its arguments, and keeping the hierarchy up to date.
#include "fvaccel/linear_solver.hpp"

#include <fmt/core.h>

#include "backend/core/stopwatch.hpp"
#include "solver/rounds.hpp"

namespace fvaccel {

using detail::Queue;

void detail::check_options(const SolverOptions& options, const SolverOptions& first) {
  const auto require = [](bool holds, const char* name, double value, const char* expected) {
    if (!holds) throw InvalidArgument(fmt::format("{} is {}, expected {}", name, value, expected));
  };
  require(options.rtol >= 0 && options.rtol < 1, "rtol", options.rtol, "0 or more and below 1");
  require(options.atol >= 0 && std::isfinite(options.atol), "atol", options.atol, "0 or more");
  require(options.max_iterations >= 0, "max_iterations", options.max_iterations, "0 or more");
  require(options.restart >= 1 && options.restart <= 1000, "restart", options.restart, "1 to 1000");
  require(options.coarsest_rows >= 1 && options.coarsest_rows <= 4096, "coarsest_rows",
          options.coarsest_rows, "1 to 4096");
  if (options.stream != first.stream || options.coarsest_rows != first.coarsest_rows ||
      options.mixed_precision != first.mixed_precision) {
    throw InvalidArgument(
        "stream, coarsest_rows and mixed_precision are fixed when a solver is made");
  }
}

const char* to_string(Method method) {
  constexpr const char* names[] = {"automatic", "cg", "bicgstab", "fgmres"};
  return names[static_cast<int>(method)];
}

const char* to_string(StopReason reason) {
  constexpr const char* names[] = {"converged", "iteration_limit", "stagnation", "breakdown",
                                   "callback"};
  return names[static_cast<int>(reason)];
}

template <class T>
void detail::SolverState<T>::update(Queue& queue) {
  if (krylov.rows == 0 || version == krylov.matrix->version) return;
  if (!krylov.multigrid) return rebuild(queue, Care::usual);
  const Stopwatch watch;
  version.reset();
  {
    const ProfileRange range(backend, "fvaccel: multigrid refresh");
    refreshed = krylov.multigrid->refresh(queue);
  }
  if (refreshed) accept_values(queue);
  setup_seconds += watch.seconds();
  if (!refreshed) rebuild(queue, Care::usual);
}

template <class T>
void detail::SolverState<T>::rebuild(Queue& queue, Care care) {
  const Stopwatch watch;
  const ProfileRange range(backend, "fvaccel: multigrid setup");
  version.reset();
  krylov.multigrid.reset();
  krylov.multigrid = Multigrid<T>::build(queue, krylov.matrix, first_options, care);
  refreshed = false;
  rebuilt = true;
  accept_values(queue);
  setup_seconds += watch.seconds();
}

template <class T>
void detail::SolverState<T>::accept_values(Queue& queue) {
  const MatrixFacts& facts = krylov.multigrid->facts();
  const bool even = facts.largest_diagonal <= weighted_slack * facts.least_diagonal;
  const std::size_t count = even ? 0 : krylov.rows;
  sized(krylov.row_weights, count);
  queue.launch(count, kernels::WeighRows<T>{krylov.matrix->csr().view(queue),
                                            queue.read(krylov.matrix->values), facts.least_diagonal,
                                            queue.write(krylov.row_weights)});
  version = krylov.matrix->version;
}

template <class T>
SolveReport detail::SolverState<T>::solve(const typename Krylov<T>::Operator* op,
                                          const DeviceBuffer<T>& b, DeviceBuffer<T>& x) {
  RecordingScope::forbid("a solve");
  check_options(options, first_options);
  Queue queue = this->queue();
  queue.require(b, krylov.rows, "b");
  queue.require(x, krylov.rows, "x");
  Queue::require_distinct(x, "x", b, "b");
  SolveReport report{.backend = backend.name()};
  if (krylov.rows == 0) {
    return {.converged = true,
            .reason = StopReason::converged,
            .message = "the system is empty",
            .backend = backend.name(),
            .history = {0}};
  }
  const Stopwatch watch;
  const double earlier_setup = setup_seconds;
  update(queue);
  const ProfileRange range(backend, "fvaccel: solve");
  krylov.op = op;
  run_rounds(*this, queue, b, x, report);
  report.levels = krylov.multigrid->level_sizes();
  report.singular_parts = krylov.multigrid->floating_parts();
  report.solve_seconds = watch.seconds() - (setup_seconds - earlier_setup);
  report.setup_seconds = std::exchange(setup_seconds, 0);
  report.rebuilt = std::exchange(rebuilt, false);
  return report;
}

template struct detail::SolverState<float>;
template struct detail::SolverState<double>;

template <Real T>
struct LinearSolver<T>::State : detail::SolverState<T> {
  using detail::SolverState<T>::SolverState;
};

template <Real T>
LinearSolver<T>::LinearSolver(const DeviceCsrMatrix<T>& matrix, SolverOptions options) {
  detail::RecordingScope::forbid("making a solver");
  detail::check_options(options, options);
  if (matrix.rows() != matrix.cols()) {
    throw InvalidMatrix(fmt::format("a solver needs a square matrix, and this is {} by {}",
                                    matrix.rows(), matrix.cols()));
  }
  Queue queue(matrix.backend(), options.stream);
  state_ = std::make_unique<State>(queue, detail::MatrixState<T>::of(matrix), std::move(options));
  state_->update(queue);
}

template <Real T>
LinearSolver<T>::LinearSolver(LinearSolver&&) noexcept = default;
template <Real T>
LinearSolver<T>& LinearSolver<T>::operator=(LinearSolver&&) noexcept = default;
template <Real T>
LinearSolver<T>::~LinearSolver() = default;

template <Real T>
auto LinearSolver<T>::state() -> State& {
  if (!state_) throw InvalidArgument("the solver was moved from");
  return *state_;
}

template <Real T>
SolverOptions& LinearSolver<T>::options() {
  return state().options;
}

template <Real T>
SolveReport LinearSolver<T>::solve(const DeviceBuffer<T>& b, DeviceBuffer<T>& x) {
  return state().solve(nullptr, b, x);
}

template <Real T>
SolveReport LinearSolver<T>::solve(const Operator& op, const DeviceBuffer<T>& b,
                                   DeviceBuffer<T>& x) {
  if (!op) throw InvalidArgument("the operator is empty");
  return state().solve(&op, b, x);
}

template <Real T>
void LinearSolver<T>::refresh() {
  detail::RecordingScope::forbid("a refresh");
  Queue queue = state().queue();
  state_->update(queue);
}

template <Real T>
Completion LinearSolver<T>::precondition(const DeviceBuffer<T>& r, DeviceBuffer<T>& z) {
  refresh();
  Queue queue = state_->queue();
  detail::Krylov<T>& krylov = state_->krylov;
  queue.require(r, krylov.rows, "r");
  queue.require(z, krylov.rows, "z");
  if (krylov.rows == 0) return queue.completion();
  krylov.r.copy_from(r, queue.stream());
  queue.launch(krylov.rows,
               kernels::ScaleCycleInput<T>{queue.read(krylov.r), queue.write(krylov.scalars)});
  krylov.precondition(queue, krylov.r);
  return z.copy_from(krylov.z, queue.stream());
}

template class LinearSolver<float>;
template class LinearSolver<double>;

}  // namespace fvaccel
