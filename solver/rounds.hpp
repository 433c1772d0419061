// What a solver keeps between solves, and the rounds that make up one solve.
#pragma once

#include "solver/krylov.hpp"

namespace fvaccel::detail {

/// Throws InvalidArgument for a value out of range, or a change to one that `first` fixed.
void check_options(const SolverOptions& options, const SolverOptions& first);

/// A few rows with a huge diagonal can make up all of |b| and hide the rest. So the residual with
/// each row over its diagonal must meet the tolerance too, to within this factor.
inline constexpr double weighted_slack = 10;

template <class T>
struct SolverState {
  SolverState(Queue queue, std::shared_ptr<const MatrixState<T>> matrix, SolverOptions options)
      : backend(queue.backend()),
        first_options(options),
        options(std::move(options)),
        krylov(queue, std::move(matrix)),
        magnitudes(queue.allocate<typename kernels::Magnitudes<T>::Result>(1)),
        round_norms(queue.allocate<typename kernels::StartRound<T>::Result>(1)) {}

  Queue queue() const { return Queue(backend, first_options.stream); }

  /// Brings the hierarchy up to date with the matrix. If either throws, the next update tries
  /// again.
  void update(Queue& queue);
  void rebuild(Queue& queue, Care care);

  SolveReport solve(const typename Krylov<T>::Operator* op, const DeviceBuffer<T>& b,
                    DeviceBuffer<T>& x);

  Backend backend;
  const SolverOptions first_options;
  SolverOptions options;
  Krylov<T> krylov;
  DeviceBuffer<typename kernels::Magnitudes<T>::Result> magnitudes;
  DeviceBuffer<typename kernels::StartRound<T>::Result> round_norms;

  std::optional<std::uint64_t> version;  ///< of the values in the hierarchy
  bool refreshed = false;                ///< whether the aggregates are older than those values
  double iterations_per_digit = 3;       ///< the slowest yet with fresh aggregates
  double setup_seconds = 0;
  bool rebuilt = false;

 private:
  /// Weighs the rows, and notes that the hierarchy is current.
  void accept_values(Queue& queue);
};

/// Runs rounds of a Krylov method until the recomputed residual is small enough or cannot be.
template <class T>
void run_rounds(SolverState<T>& state, Queue& queue, const DeviceBuffer<T>& b, DeviceBuffer<T>& x,
                SolveReport& report);

}  // namespace fvaccel::detail
