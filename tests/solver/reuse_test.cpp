// A solver that is kept: new values, repeated solves, threads, lifetimes and device faults.
#include <malloc.h>

#include <future>

#include "tests/solver/systems.hpp"
#include "tests/support/backends.hpp"

namespace fvaccel::test {
namespace {

ON_EVERY_BACKEND(Reuse);

const System cube({.size = {17, 16, 15}});

System layered(int strong_axis) {
  return System({.size = {48, 48, 1},
                 .conductance = [=](Index, int axis) { return axis == strong_axis ? 1e4 : 1; }});
}

TEST_P(Reuse, NewValuesAreSolvedOverTheSameAggregates) {
  auto matrix = cube.matrix(backend());
  LinearSolver<double> solver(matrix);
  EXPECT_TRUE(solve(solver, backend(), cube).report.rebuilt);
  const auto varied = [](Index cell, int) { return 1 + 0.1 * (cell % 5); };
  for (const Grid& grid : {Grid{.size = {17, 16, 15}, .conductance = varied},
                           Grid{.size = {17, 16, 15}, .velocity = 0.1}}) {
    const System changed(grid);
    matrix.update_values(changed.values);
    const Solved solved = solve(solver, backend(), changed);
    EXPECT_LE(solved.residual, 1e-8);
    EXPECT_FALSE(solved.report.rebuilt);
  }
}

TEST_P(Reuse, AggregatesThatNoLongerSuitAreMadeAgain) {
  auto matrix = layered(0).matrix(backend());
  LinearSolver<double> solver(matrix, {.coarsest_rows = 20});
  const int fresh = solve(solver, backend(), layered(0)).report.iterations;
  matrix.update_values(layered(1).values);
  const Solved decayed = solve(solver, backend(), layered(1));
  EXPECT_LE(decayed.residual, 1e-8);
  EXPECT_TRUE(decayed.report.rebuilt);
  const Solved after = solve(solver, backend(), layered(1));
  EXPECT_FALSE(after.report.rebuilt);
  EXPECT_LE(after.report.iterations, fresh + 5);
}

TEST_P(Reuse, AWarmSolveAllocatesNothingAndTakesANewTolerance) {
  for (const Method method : {Method::cg, Method::bicgstab, Method::fgmres}) {
    auto matrix = cube.matrix(backend());
    const DeviceBuffer<double> b(backend(), cube.rhs()), values(backend(), cube.values);
    DeviceBuffer<double> x(backend(), cube.rows);
    LinearSolver<double> solver(matrix, {.rtol = 1e-10, .method = method});
    const int strict = solver.solve(b, x).iterations;
    const auto allocations = backend().memory().allocations;
    fill(x, 0);
    matrix.update_values(values);
    solver.options().rtol = 1e-3;
    EXPECT_LT(solver.solve(b, x).iterations, strict / 2);
    EXPECT_EQ(backend().memory().allocations, allocations);
  }
}

TEST_P(Reuse, TheSameInputGivesTheSameBits) {
  const System system = layered(0);
  EXPECT_EQ(solve(backend(), system).x, solve(backend(), system).x);
}

TEST(ReuseOnCpu, TheNumberOfThreadsChangesNoBit) {
  const System system({.size = {31, 30, 29}});
  const Solved one = solve(make_backend("cpu:1"), system);
  for (const char* name : {"cpu:4", "cpu:16"})
    EXPECT_EQ(solve(make_backend(name), system).x, one.x);
}

TEST_P(Reuse, ACallbackWatchesAndStops) {
  std::vector<double> seen{1};
  const auto watch = [&](int iteration, double residual) {
    seen.push_back(residual);
    return iteration < 3;
  };
  const Solved solved = solve(backend(), cube, {.callback = watch});
  EXPECT_EQ(solved.report.reason, StopReason::callback);
  EXPECT_EQ(solved.report.history, seen);
  EXPECT_EQ(solved.report.iterations, 3);
  EXPECT_NEAR(solved.residual / seen.back(), 1, 1e-6);
}

TEST_P(Reuse, ACallbackOrOperatorThatFailsLeavesTheSolverUsable) {
  LinearSolver<double> solver(cube.matrix(backend()));
  const Solved before = solve(solver, backend(), cube);
  const DeviceBuffer<double> b(backend(), cube.rhs());
  DeviceBuffer<double> x(backend(), cube.rows);
  const auto throws = [](auto&&...) -> bool { throw std::logic_error("the caller's"); };
  EXPECT_THROW(std::ignore = solver.solve(throws, b, x), std::logic_error);
  const auto spoils = [](const DeviceBuffer<double>&, DeviceBuffer<double>& y) { fill(y, NAN); };
  EXPECT_EQ(solver.solve(spoils, b, x).reason, StopReason::breakdown);
  solver.options().callback = throws;
  EXPECT_THROW(std::ignore = solver.solve(b, x), std::logic_error);
  EXPECT_EQ(x.to_host(), std::vector<double>(cube.rows, 0.0));
  solver.options().callback = nullptr;
  EXPECT_LE(relative_distance(solve(solver, backend(), cube).x, before.x), 1e-6);
}

TEST_P(Reuse, ConcurrentSolversShareABackend) {
  std::vector<std::future<Solved>> solves;
  for (const int stream : {0, 0, 1, 2}) {
    solves.push_back(std::async(std::launch::async,
                                [=, this] { return solve(backend(), cube, {.stream = stream}); }));
  }
  const Solved alone = solve(backend(), cube);
  for (auto& other : solves) EXPECT_EQ(other.get().x, alone.x);
}

TEST_P(Reuse, SolversOutliveTheirMatrixAndTheBackendHandle) {
  for (const int first : {0, 1}) {
    std::optional<LinearSolver<double>> solvers[2];
    std::optional<DeviceBuffer<double>> b, x;
    {
      const Backend own = make_backend(GetParam());
      for (auto& solver : solvers) solver.emplace(cube.matrix(own));
      b.emplace(own, cube.rhs());
      x.emplace(own, cube.rows);
    }
    solvers[first].reset();
    EXPECT_TRUE(solvers[1 - first]->solve(*b, *x).converged);
  }
}

TEST_P(Reuse, MemoryStaysFlatOverTenThousandSolves) {
  const System system({.size = {6, 5, 1}});
  const DeviceBuffer<double> b(backend(), system.rhs());
  DeviceBuffer<double> x(backend(), system.rows);
  const auto cycles = [&](int count) {
    for (int cycle = 0; cycle < count; ++cycle) {
      LinearSolver<double> solver(system.matrix(backend()), {.rtol = 0.1, .coarsest_rows = 8});
      for (int k = 0; k < 10; ++k) {
        fill(x, 0);
        ASSERT_TRUE(solver.solve(b, x).converged);
      }
    }
  };
  cycles(50);
  const std::size_t device = backend().memory().reserved, host = mallinfo2().uordblks;
  cycles(1000);
  EXPECT_EQ(backend().memory().reserved, device);
  EXPECT_LE(mallinfo2().uordblks, host + 65536);
}

/// Fails the first call of a kind, then the second, and so on, until a job has no such call left.
void fail_each_in_turn(const std::string& option) {
  const System system({.size = {7, 6, 1}, .wall = 0}),
      changed({.size = {7, 6, 1}, .velocity = 0.5});
  int call = 1;
  for (bool failed = true; failed; ++call) {
    const Backend backend = make_backend("checked:" + option + "=" + std::to_string(call));
    failed = false;
    {
      std::optional<DeviceCsrMatrix<double>> matrix;
      std::optional<LinearSolver<double>> solver;
      const auto job = [&] {
        if (!matrix) matrix = system.matrix(backend);
        matrix->update_values(system.values);
        if (!solver) solver.emplace(*matrix, SolverOptions{.rtol = 1e-3, .coarsest_rows = 8});
        EXPECT_LE(solve(*solver, backend, system).residual, 1e-3) << option << call;
        matrix->update_values(changed.values);
        EXPECT_LE(solve(*solver, backend, changed).residual, 1e-3) << option << call;
      };
      try {
        job();
      } catch (const AcceleratorError& error) {
        failed = true;
        EXPECT_TRUE(option == "fail_launch"
                        ? dynamic_cast<const KernelLaunchFailed*>(&error) != nullptr
                        : dynamic_cast<const AllocationFailed*>(&error) != nullptr);
        job();
      }
    }
    ASSERT_EQ(backend.memory().in_use, 0) << option << call;
  }
  EXPECT_GT(call, 100);
}

TEST(Faults, AfterAnyFailedAllocationTheNextSolveWorks) { fail_each_in_turn("fail_allocation"); }
TEST(Faults, AfterAnyFailedLaunchTheNextSolveWorks) { fail_each_in_turn("fail_launch"); }

TEST(Faults, AfterMemoryRunsOutInSetupASmallerSolveWorks) {
  const Backend backend = make_backend("checked:memory=1200000");
  const HostMatrix<double> csr = cube.matrix(make_backend("cpu")).to_csr();
  {
    const DeviceCsrMatrix<double> matrix(backend, cube.rows, cube.rows, csr.offsets, csr.columns,
                                         csr.values);
    try {
      const LinearSolver<double> solver(matrix);
      ADD_FAILURE() << "memory did not run out";
    } catch (const AllocationFailed& error) {
      EXPECT_GT(error.bytes, 0);
    }
  }
  EXPECT_LE(solve(backend, System({.size = {8, 8, 1}})).residual, 1e-8);
}

}  // namespace
}  // namespace fvaccel::test
