// The command line of `fvaccel`. To add a subcommand, declare it in commands.hpp and give it a
// block in add_commands.
#include <malloc.h>

#include <CLI/CLI.hpp>
#include <cstdio>

#include "fvaccel/error.hpp"
#include "fvaccel/version.hpp"
#include "tools/solve_options.hpp"

namespace {

using namespace fvaccel::tools;

/// Every subcommand takes --json.
template <class Command>
std::pair<CLI::App*, Command*> add_command(CLI::App& app, int& status, const char* name,
                                           const char* purpose) {
  const auto command = std::make_shared<Command>();
  CLI::App* options = app.add_subcommand(name, purpose);
  options->add_flag("--json", command->json, "Print the report as JSON");
  options->callback([command, &status] { status = command->run(); });
  return {options, command.get()};
}

void add_commands(CLI::App& app, int& status) {
  {
    const auto [options, solve] =
        add_command<SolveCommand>(app, status, "solve", "Solve a case file");
    add_solve_options(*options, *solve,
                      "For ParaView: NAME.vtu for the result, NAME.pvd for a time series");
  }
  {
    const auto [options, mesh] =
        add_command<MeshCommand>(app, status, "mesh", "Check and describe a mesh");
    options->add_option("file", mesh->file, "A Gmsh file, or an OpenFOAM case or polyMesh folder")
        ->required();
    options->add_option("--scale", mesh->scale, scale_help);
  }
  {
    const auto [options, matrix] =
        add_command<MatrixCommand>(app, status, "matrix", "Describe a Matrix Market file");
    options->add_option("file", matrix->file, "The matrix")->required();
  }
  {
    const auto [options, linsolve] = add_command<LinsolveCommand>(
        app, status, "linsolve", "Solve A x = b, given as Matrix Market files");
    options->add_option("matrix", linsolve->matrix_file, "A")->required();
    options->add_option("rhs", linsolve->rhs_file, "b; all ones if left out");
    options->add_option("--rtol", linsolve->rtol, "Stop when |b - Ax| <= rtol |b|")
        ->capture_default_str();
    options->add_option("--max-iterations", linsolve->max_iterations)->capture_default_str();
    options->add_option("--backend", linsolve->backend, backend_help)->capture_default_str();
    options->add_option("-o,--output", linsolve->output, "A file for x, written if it converged");
  }
  add_command<DevicesCommand>(app, status, "devices", "List the backends, and why any is unusable");
}

int run(int argc, char** argv) {
  CLI::App app("Finite-volume solutions and sparse linear algebra on CPU and GPU", "fvaccel");
  app.set_version_flag("--version", FVACCEL_VERSION);
  app.require_subcommand(0, 1);
  int status = exit_bad_input;
  add_commands(app, status);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : exit_bad_input;
  }
  if (app.get_subcommands().empty()) std::fputs(app.help().c_str(), stderr);
  if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write the report");
  return status;
}

}  // namespace

int main(int argc, char** argv) {
#ifdef __GLIBC__
  // Each phase reuses the large arrays of the one before: fresh pages took a tenth of a run.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
#endif
  try {
    return run(argc, argv);
  } catch (const std::bad_alloc&) {
    std::fputs("fvaccel: out of memory on the host\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "fvaccel: %s\n", error.what());
  }
  return exit_bad_input;
}
