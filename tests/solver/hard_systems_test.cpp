// Systems of the kinds that break solvers, against the answers of a sparse LU factorisation.
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "fvaccel/linear_solver.hpp"
#include "fvaccel/matrix_market.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/files.hpp"

namespace fvaccel::test {
namespace {

ON_EVERY_BACKEND(HardSystems);

struct Solution {
  SolveReport report;
  double norm;
};

/// Solves the system multiplied by `factor`.
Solution solve(const Backend& backend, const std::string& name, int coarsest_rows,
               double factor = 1) {
  HostMatrix<double> a = read_matrix_market(shared_path("hard") / (name + ".mtx"));
  std::vector<double> b = read_matrix_market_vector(shared_path("hard") / (name + ".rhs.mtx"));
  for (double& value : a.values) value *= factor;
  for (double& value : b) value *= factor;
  LinearSolver<double> solver({backend, a}, {.rtol = 1e-10, .coarsest_rows = coarsest_rows});
  DeviceBuffer<double> x(backend, a.rows);
  SolveReport report = solver.solve({backend, b}, x);
  double squares = 0;
  for (const double value : x.to_host()) squares += value * value;
  return {std::move(report), std::sqrt(squares)};
}

void expect_outcome(const Backend& backend, const std::string& name, const nlohmann::json& expected,
                    int coarsest_rows) {
  SCOPED_TRACE(name + ", coarsest_rows " + std::to_string(coarsest_rows));
  if (expected["outcome"] == "error") {
    const std::map<std::string, std::vector<std::string>> causes{
        {"neumann_inconsistent", {"singular", "does not sum to zero"}},
        {"empty_row", {"316", "from", "empty"}},
        {"nan_entry", {"row 123, column 124 (counting from 1)", "not finite"}}};
    const std::string message =
        message_of<AcceleratorError>([&] { solve(backend, name, coarsest_rows); });
    ASSERT_TRUE(causes.contains(name)) << "no cause is listed for: " << message;
    for (const std::string& part : causes.at(name)) EXPECT_CONTAINS(message, part);
    return;
  }
  // The solver gives each floating part zero mean, as the expected norms assume.
  Solution found{};
  ASSERT_NO_THROW(found = solve(backend, name, coarsest_rows));
  const double norm = expected["solution_norm2"];
  EXPECT_TRUE(found.report.converged) << found.report.message;
  EXPECT_LE(found.report.relative_residual, 1e-10);
  EXPECT_NEAR(found.norm, norm, expected["rtol"].get<double>() * norm);
  for (const double residual : found.report.history) EXPECT_TRUE(std::isfinite(residual));
}

TEST_P(HardSystems, EachGetsItsExpectedOutcome) {
  SKIP_WITHOUT_SHARED("hard");
  const auto systems = nlohmann::json::parse(read_text(shared_path("hard/expected.json")));
  ASSERT_FALSE(systems.empty());
  for (const auto& [name, expected] : systems.items()) {
    expect_outcome(backend(), name, expected, SolverOptions{}.coarsest_rows);
    expect_outcome(backend(), name, expected, 50);
  }
}

TEST_P(HardSystems, SignAndScaleDoNotChangeTheIterations) {
  SKIP_WITHOUT_SHARED("hard");
  for (const auto& [name, factor] : {std::pair{"negative_definite", -1.0}, {"scale_1e-20", 1e20}}) {
    EXPECT_EQ(solve(backend(), name, 50).report.iterations,
              solve(backend(), name, 50, factor).report.iterations)
        << name;
  }
}

TEST_P(HardSystems, AnUnsymmetricMatrixIsNotGivenToCg) {
  SKIP_WITHOUT_SHARED("hard");
  EXPECT_NE(solve(backend(), "upwind_peclet_100", 50).report.method, Method::cg);
}

}  // namespace
}  // namespace fvaccel::test
