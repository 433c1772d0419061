// Solves a case on a domain, and measures the result. The domain may be one rank's (see
// detail::Ranks): the figures are then those of the whole mesh, and the fields this rank's.
#pragma once

#include "fvaccel/vtk.hpp"
#include "tools/case.hpp"
#include "tools/progress.hpp"

namespace fvaccel::tools {

struct PatchResult {
  std::string name;
  double area = 0, flow = 0, mean = 0;  ///< the flow counts into the domain
};

using NamedValues = std::vector<std::pair<std::string, double>>;

struct CaseResult {
  std::string backend, backend_reason;
  std::int64_t cells = 0;
  bool converged = false;
  std::string message;
  std::int64_t steps = 0, iterations = 0, outer_iterations = 0;
  double time = 0;
  double relative_residual = 0;  ///< the largest over the steps

  double min = 0, max = 0, volume_average = 0;  ///< over the active cells
  double lowest = 0, peak = 0;                  ///< with their boundary faces too
  std::optional<double> rms_error, max_error;
  NamedValues probes;
  std::vector<PatchResult> patches;
  fv::Balance balance;
  int floating_parts = 0;
  double removed_imbalance = 0;
  std::vector<std::string> warnings;
  NamedValues seconds;
};

/// Where results go. Any may be empty; nothing comes from a solve or a step that fails.
struct CaseOutputs {
  using Fields = std::function<void(double time, const std::vector<CellField>&)>;
  Fields final_fields;
  Fields series;  ///< at the start, at each output interval, and at the end
  std::function<void(double time, const NamedValues&)> probes;  ///< at the start and each step
};

CaseResult run_case(const Case& setup, const fv::Domain<double>& domain, const CaseOutputs& outputs,
                    Progress& progress);

}  // namespace fvaccel::tools
