// The options of `solve`, which `fvaccel` and `fvaccel-mpi` share.
#pragma once

#include <CLI/CLI.hpp>

#include "tools/commands.hpp"

namespace fvaccel::tools {

inline constexpr const char* backend_help = "cpu, cpu:THREADS, cuda, cuda:DEVICE or checked";
inline constexpr const char* scale_help =
    "Multiplies the mesh's coordinates: 0.001 for millimetres";

inline void add_solve_options(CLI::App& options, SolveCommand& solve, const char* output_help) {
  options.add_option("case", solve.case_file, "The case, in TOML")->required();
  options.add_option("--mesh", solve.mesh, "A mesh to use in place of the case's");
  options.add_option("--scale", solve.scale, scale_help);
  options.add_option("--backend", solve.backend, backend_help)->capture_default_str();
  options.add_option("-o,--output", solve.output, output_help);
  options.add_option("--probes", solve.probes, "A CSV file for the probes' values at each step");
}

}  // namespace fvaccel::tools
