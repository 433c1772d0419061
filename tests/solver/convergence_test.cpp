// What the solver solves, how fast, and what it says when it cannot.
#include <numeric>

#include "tests/solver/systems.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/files.hpp"

namespace fvaccel::test {
namespace {

ON_EVERY_BACKEND(Convergence);

const System plate({.size = {40, 40, 1}});

#define EXPECT_SOLVED(solved, most_iterations)                       \
  EXPECT_TRUE((solved).report.converged) << (solved).report.message; \
  EXPECT_LE((solved).residual, 1e-8);                                \
  EXPECT_LE((solved).error, 1e-5);                                   \
  EXPECT_LE((solved).report.iterations, most_iterations)

TEST_P(Convergence, EveryMethodFindsTheSolutionAndReportsTheTrueResidual) {
  for (const Method method : {Method::automatic, Method::cg, Method::bicgstab, Method::fgmres}) {
    const Solved solved = solve(backend(), plate, {.method = method, .restart = 5});
    EXPECT_SOLVED(solved, 20);
    EXPECT_EQ(solved.report.method, method == Method::automatic ? Method::cg : method);
    EXPECT_NEAR(solved.report.relative_residual, solved.residual, 1e-14);
    EXPECT_EQ(solved.report.history.size(), solved.report.iterations + 1);
    EXPECT_EQ(solved.report.levels.front().rows, 1600);
    EXPECT_LE(solved.report.levels.back().rows, 256);
  }
}

TEST_P(Convergence, ASmallSystemIsSolvedDirectly) {
  const Solved solved = solve(backend(), System({.size = {5, 5, 5}}), {.rtol = 1e-12});
  EXPECT_SOLVED(solved, 2);
}

TEST_P(Convergence, IterationsStayFewWhateverTheGrid) {
  const auto jumps = [](Index cell, int) { return cell / 7 % 5 == 0 ? 1e3 : 1; };
  const auto layers = [](Index, int axis) { return axis == 1 ? 1e3 : 1; };
  for (const Grid& grid : {Grid{{24, 24, 24}}, Grid{{25, 23, 27}}, Grid{{121, 121, 1}},
                           Grid{.size = {20, 20, 20}, .conductance = layers},
                           Grid{.size = {70, 70, 1}, .conductance = jumps}}) {
    const Solved solved = solve(backend(), System(grid));
    EXPECT_SOLVED(solved, 35) << grid.size[0];
  }
}

TEST_P(Convergence, ConvectionIsNotGivenToCg) {
  for (const double velocity : {1e-3, 1.0, 1e3}) {
    const Solved solved = solve(backend(), System({.size = {60, 60, 1}, .velocity = velocity}));
    EXPECT_SOLVED(solved, 25) << velocity;
    EXPECT_EQ(solved.report.method, Method::bicgstab);
  }
}

TEST_P(Convergence, PureUpwindingWithoutStoredZerosIsCoarsened) {
  const System stored(
      {.size = {3000, 1, 1}, .wall = 0, .velocity = 1, .conductance = [](Index, int) {
         return 0.0;
       }});
  System system = stored;
  system.row_of.clear();
  system.column_of.clear();
  system.values.clear();
  for (std::size_t k = 0; k < stored.values.size(); ++k) {
    if (stored.values[k] != 0) system.add(stored.row_of[k], stored.column_of[k], stored.values[k]);
  }
  const Solved solved = solve(backend(), system);
  EXPECT_SOLVED(solved, 100);
  EXPECT_LE(solved.report.levels.back().rows, 256);
}

TEST_P(Convergence, CentralDifferencesAtACellPecletNumberOfTenAreSolved) {
  const System system(
      {.size = {40, 40, 1}, .wall = 0.2, .velocity = 1, .conductance = [](Index, int) {
         return 0.1 - 0.5;
       }});
  const Solved solved = solve(backend(), system);
  EXPECT_SOLVED(solved, 200);
}

TEST_P(Convergence, ANearlySingularSystemIsSolved) {
  System system({.size = {40, 40, 1}, .wall = 0});
  system.add(7, 7, 1e-12);
  const Solved solved = solve(backend(), system);
  EXPECT_LE(solved.residual, 1e-8);
  EXPECT_LE(solved.report.iterations, 100);
}

TEST_P(Convergence, DriftInAClosedBoxIsSolvedThoughOnlyItsColumnsSumToZero) {
  System system({.size = {200, 1, 1}, .wall = 0});
  for (Index cell = 1; cell < system.rows; ++cell) {
    system.add(cell, cell, 0.7);
    system.add(cell - 1, cell, -0.7);
  }
  const Solved solved = solve(backend(), system);
  EXPECT_LE(solved.residual, 1e-8);
  EXPECT_LE(solved.report.iterations, 200);
}

TEST_P(Convergence, ASingularSystemSavedWithFifteenDigitsIsStillSingular) {
  System system({.size = {20, 20, 1}, .wall = 0});
  for (Index row = 0; row < system.rows; ++row) system.add(row, row, row % 3 * 8e-15);
  LinearSolver<double> solver(system.matrix(backend()));
  DeviceBuffer<double> x(backend(), system.rows);
  EXPECT_THROW(std::ignore = solver.solve({backend(), system.solution}, x), InconsistentSystem);
}

TEST_P(Convergence, SignAndScaleDoNotMatter) {
  const int iterations = solve(backend(), plate).report.iterations;
  for (const double scale : {-1.0, 1e-20, -1e40, 1e-200, 1e200}) {
    System scaled = plate;
    for (double& value : scaled.values) value *= scale;
    const Solved solved = solve(backend(), scaled);
    EXPECT_SOLVED(solved, iterations + 4) << scale;
  }
}

TEST_P(Convergence, PenaltyRowsHideNoError) {
  for (const double velocity : {0.0, 1.0}) {
    for (const double penalty : {1e9, 1e30, 1e50, 1e100}) {
      System system({.size = {30, 30, 1}, .velocity = velocity});
      for (Index row = 0; row < 30; ++row) system.add(row, row, penalty);
      const Solved solved = solve(backend(), system, {.rtol = 1e-10, .coarsest_rows = 50});
      EXPECT_SOLVED(solved, 40) << penalty << " " << velocity;
    }
  }
}

TEST_P(Convergence, ASingularSystemGetsZeroMeanOrIsRefused) {
  System system({.size = {12, 12, 12}, .wall = 0, .conductance = [](Index cell, int) {
                   return 0.1 + cell % 3;
                 }});
  const double mean = std::reduce(system.solution.begin(), system.solution.end()) / system.rows;
  for (double& value : system.solution) value -= mean;
  LinearSolver<double> solver(system.matrix(backend()), {.coarsest_rows = 20});
  const Solved solved = solve(solver, backend(), system);
  EXPECT_SOLVED(solved, 25);

  std::vector<double> unbalanced = system.rhs();
  unbalanced[5] += 0.25;
  DeviceBuffer<double> x(backend(), system.rows);
  try {
    std::ignore = solver.solve({backend(), unbalanced}, x);
    ADD_FAILURE() << "it was solved";
  } catch (const InconsistentSystem& error) {
    EXPECT_NEAR(error.imbalance, 0.25, 1e-10);
  }
}

TEST_P(Convergence, CgNamesAnIndefiniteMatrixAndTheDefaultGoesOn) {
  const System system({.size = {20, 20, 1}, .shift = -0.2});
  const Solved by_cg = solve(backend(), system, {.method = Method::cg});
  EXPECT_EQ(by_cg.report.reason, StopReason::breakdown);
  EXPECT_CONTAINS(by_cg.report.message, "the matrix is indefinite");
  const Solved solved = solve(backend(), system);
  EXPECT_SOLVED(solved, 200);
  EXPECT_EQ(solved.report.method, Method::fgmres);
}

TEST_P(Convergence, CgNamesAnIndefinitePreconditioner) {
  // The preconditioner is the exact inverse of this, which is negative for a smooth residual.
  const System indefinite({.size = {12, 12, 1}, .shift = -0.2});
  LinearSolver<double> solver(indefinite.matrix(backend()), {.method = Method::cg});
  const auto identity = [](const DeviceBuffer<double>& in, DeviceBuffer<double>& out) {
    out.copy_from(in);
  };
  DeviceBuffer<double> b(backend(), indefinite.solution), x(backend(), indefinite.rows);
  const SolveReport report = solver.solve(identity, b, x);
  EXPECT_EQ(report.reason, StopReason::breakdown);
  EXPECT_CONTAINS(report.message, "the preconditioner is indefinite");

  solver.options().mixed_precision = false;
  EXPECT_CONTAINS(message_of<InvalidArgument>([&] { std::ignore = solver.solve(b, x); }), "fixed");
}

TEST_P(Convergence, AToleranceBelowRoundingEndsWhenProgressDoes) {
  for (const double rtol : {1e-17, 0.0}) {
    const Solved solved = solve(backend(), plate, {.rtol = rtol});
    EXPECT_EQ(solved.report.reason, StopReason::stagnation);
    EXPECT_GT(solved.report.relative_residual, 1e-17);
    EXPECT_LT(solved.residual, 1e-13);
    EXPECT_LT(solved.report.iterations, 150);
  }
}

TEST_P(Convergence, ASingularSystemEndsNearTheLeastResidualThatRoundingAllows) {
  const System system({.size = {40, 40, 1}, .wall = 0, .conductance = [](Index cell, int) {
                         return cell % 40 / 10 % 2 == 1 && cell / 400 % 2 == 1 ? 1e6 : 1;
                       }});
  std::vector<double> rhs(system.rows, 1.0);
  std::fill_n(rhs.begin(), system.rows / 2, -1.0);
  LinearSolver<double> solver(system.matrix(backend()), {.rtol = 1e-13});
  DeviceBuffer<double> x(backend(), system.rows);
  EXPECT_FALSE(solver.solve({backend(), rhs}, x).converged);
  EXPECT_LT(relative_distance(system.times(x.to_host()), rhs), 1e-7);
}

TEST_P(Convergence, AFailedSolveLeavesNoWorseAResidualThanItFound) {
  System system(
      {.size = {2, 1, 1}, .wall = 0, .shift = 2, .conductance = [](Index, int) { return -1.0; }});
  LinearSolver<double> solver(system.matrix(backend()));
  DeviceBuffer<double> x(backend(), system.rows);
  const SolveReport report = solver.solve({backend(), std::vector{1.0, 2.0}}, x);
  EXPECT_FALSE(report.converged);
  EXPECT_LE(report.relative_residual, 1);
}

TEST_P(Convergence, TheLimitInsideARestartCycleKeepsTheLastIterate) {
  const Solved solved =
      solve(backend(), plate, {.max_iterations = 6, .method = Method::fgmres, .restart = 4});
  EXPECT_FALSE(solved.report.converged);
  EXPECT_EQ(solved.report.reason, StopReason::iteration_limit);
  EXPECT_EQ(solved.report.iterations, 6);
  EXPECT_NEAR(solved.residual / solved.report.history.back(), 1, 1e-3);
}

TEST_P(Convergence, AGoodGuessIsKeptAndZeroHasTheSolutionZero) {
  LinearSolver<double> solver(plate.matrix(backend()));
  DeviceBuffer<double> x(backend(), plate.solution);
  const SolveReport kept = solver.solve({backend(), plate.rhs()}, x);
  EXPECT_TRUE(kept.converged);
  EXPECT_EQ(kept.iterations, 0);
  EXPECT_EQ(x.to_host(), plate.solution);

  EXPECT_TRUE(solver.solve(DeviceBuffer<double>(backend(), plate.rows), x).converged);
  EXPECT_EQ(x.to_host(), std::vector<double>(plate.rows, 0.0));
}

TEST_P(Convergence, FloatSystemsSolveToTheirOwnPrecision) {
  LinearSolver<float> solver(plate.matrix<float>(backend()), {.rtol = 1e-5});
  const std::vector<double> rhs = plate.rhs();
  const DeviceBuffer<float> b(backend(), std::vector<float>(rhs.begin(), rhs.end()));
  DeviceBuffer<float> x(backend(), plate.rows);
  EXPECT_TRUE(solver.solve(b, x).converged);
  const std::vector<float> host = x.to_host();
  EXPECT_LT(relative_distance({host.begin(), host.end()}, plate.solution), 1e-4);
  solver.options().rtol = 1e-10;
  EXPECT_EQ(solver.solve(b, x).reason, StopReason::stagnation);
}

TEST_P(Convergence, FloatBearsPenaltiesConvectionAndSingularity) {
  System penalised({.size = {30, 30, 1}});
  for (Index row = 0; row < 30; ++row) penalised.add(row, row, 1e30);
  for (const System& system : {penalised, System({.size = {30, 30, 1}, .velocity = 5}),
                               System({.size = {30, 30, 1}, .wall = 0})}) {
    LinearSolver<float> solver(system.matrix<float>(backend()), {.rtol = 1e-5});
    const std::vector<double> rhs = system.rhs();
    DeviceBuffer<float> x(backend(), system.rows);
    const SolveReport report =
        solver.solve({backend(), std::vector<float>(rhs.begin(), rhs.end())}, x);
    EXPECT_TRUE(report.converged) << report.message;
    EXPECT_LE(report.iterations, 25);
    const std::vector<float> host = x.to_host();
    EXPECT_LT(relative_distance(system.times({host.begin(), host.end()}), rhs), 2e-5);
  }
}

TEST_P(Convergence, AnOperatorIsSolvedWithANearbyMatrix) {
  const System wanted({.size = {40, 40, 1}, .velocity = 0.02});
  const auto matrix = wanted.matrix(backend());
  LinearSolver<double> solver(plate.matrix(backend()));
  DeviceBuffer<double> x(backend(), plate.rows);
  const auto op = [&](const DeviceBuffer<double>& in, DeviceBuffer<double>& out) {
    matrix.spmv(in, out);
  };
  EXPECT_TRUE(solver.solve(op, {backend(), wanted.rhs()}, x).converged);
  EXPECT_LT(relative_distance(x.to_host(), wanted.solution), 1e-6);
}

TEST_P(Convergence, ThePreconditionerIsSymmetricAndDefinite) {
  const System system({.size = {21, 20, 19},
                       .conductance = [](Index cell, int) { return cell % 11 < 4 ? 1e4 : 1; }});
  LinearSolver<double> solver(system.matrix(backend()),
                              {.coarsest_rows = 10, .mixed_precision = false});
  const DeviceBuffer<double> u(backend(), system.solution), v(backend(), system.rhs());
  DeviceBuffer<double> mu(backend(), system.rows), mv(backend(), system.rows);
  solver.precondition(u, mu);
  solver.precondition(v, mv);
  ASSERT_GT(dot(u, mu), 0);
  ASSERT_GT(dot(v, mv), 0);
  EXPECT_NEAR(dot(v, mu), dot(u, mv), 1e-10 * std::sqrt(dot(u, mu) * dot(v, mv)));
}

TEST_P(Convergence, BadArgumentsAreNamed) {
  LinearSolver<double> solver(plate.matrix(backend()));
  DeviceBuffer<double> x(backend(), plate.rows), short_b(backend(), 3);
  EXPECT_THROW(std::ignore = solver.solve(short_b, x), LengthMismatch);
  EXPECT_THROW(std::ignore = solver.solve(x, x), AliasedBuffers);
  std::vector<double> rhs = plate.rhs();
  rhs[17] = NAN;
  EXPECT_CONTAINS(message_of<InvalidArgument>([&] {
                    std::ignore = solver.solve({backend(), rhs}, x);
                  }),
                  "row 17");
  solver.options().rtol = -1;
  EXPECT_CONTAINS(message_of<InvalidArgument>([&] { solve(solver, backend(), plate); }), "rtol");
}

}  // namespace
}  // namespace fvaccel::test
