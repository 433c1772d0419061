// fvaccel-mpi: `fvaccel solve`, with each rank on its own part of the mesh.
#include <fmt/core.h>
#include <omp.h>

#include <CLI/CLI.hpp>
#include <set>
#include <thread>

#include "backend/core/files.hpp"
#include "fvaccel/version.hpp"
#include "interop/mpi/collective.hpp"
#include "interop/mpi/petsc_ranks.hpp"
#include "mesh/io/pvtu.hpp"
#include "tools/report.hpp"
#include "tools/solve_options.hpp"

namespace fvaccel::mpi {
namespace {

namespace fs = std::filesystem;
using namespace tools;

Part read_part(Case setup) {
  const auto processor = [&](int rank) { return setup.mesh / fmt::format("processor{}", rank); };
  std::vector<Vec3> probes(setup.probes.size());
  std::ranges::transform(setup.probes, probes.begin(), &CaseProbe::point);
  std::error_code ignored;
  int pieces = 0;
  while (!setup.mesh.empty() && is_directory(processor(pieces), ignored)) ++pieces;
  if (pieces == rank_count()) {
    setup.mesh = processor(own_rank());
    return part_of_decomposed(read_case_mesh(setup), probes);
  }
  if (pieces > 0 && !exists(setup.mesh / "constant" / "polyMesh", ignored)) {
    throw FileError(setup.mesh, 0,
                    fmt::format("is decomposed for {} ranks, not {}", pieces, rank_count()));
  }
  return part_of_whole(read_case_mesh(setup), probes);
}

/// On rank 0, those of every rank, each once.
std::vector<std::string> all_warnings(const Part& part) {
  std::vector<Message> outgoing(rank_count());
  for (const std::string& warning : part.warnings) {
    const char* text = warning.c_str();
    outgoing[0].insert(outgoing[0].end(), text, text + warning.size() + 1);
  }
  std::set<std::string> warnings;
  for (const Message& message : exchange(outgoing)) {
    const std::string texts(message.begin(), message.end());
    for (std::size_t at = 0; at < texts.size(); at = texts.find('\0', at) + 1)
      warnings.emplace(&texts[at]);
  }
  return {warnings.begin(), warnings.end()};
}

fs::path piece_file(fs::path index, int rank) {
  return index.replace_extension() += fmt::format("_{}.vtu", rank);
}

void write_pieces(const fs::path& index, const Part& part, std::vector<CellField> fields) {
  fields.push_back({"rank", std::vector<double>(part.owned, own_rank())});
  for (CellField& field : fields) field.values.resize(std::size_t(part.owned) * field.components);
  write_vtu(piece_file(index, own_rank()), owned_cells(part), fields);
  // The index appears only when all its pieces have.
  petsc::check_mpi(MPI_Barrier(PETSC_COMM_WORLD));
  if (own_rank() != 0) return;
  std::vector<fs::path> pieces(rank_count());
  for (int r = 0; r < rank_count(); ++r) pieces[r] = piece_file(index, r);
  detail::write_pvtu(index, pieces, fields);
}

/// `ranks` outlives the call, so that an error on one rank does not wait on PETSc's clean-up.
int solve(const SolveCommand& command, std::shared_ptr<PetscRanks>& ranks) {
  const Stopwatch total;
  const bool speaks = own_rank() == 0;
  if (!command.output.empty() && fs::path(command.output).extension() != ".pvtu") {
    throw FileError(command.output, 0,
                    "the result has a piece for each rank, so name it NAME.pvtu");
  }
  Case setup = command.read();
  if (read_ksp_tolerances(setup.solver)) setup.outer.fallback_rtol = 0;

  Progress progress(speaks);
  Stopwatch watch;
  progress.stage("reading the mesh");
  const Part part = read_part(setup);
  NamedValues seconds{{"read", watch.lap()}};
  ranks = std::make_shared<PetscRanks>(part);
  const auto domain =
      detail::FvAccess::make_domain<double>(std::make_shared<detail::DomainState<double>>(
          petsc::world_backend(command.backend, part.owned), part.mesh, ranks));
  seconds.emplace_back("prepare", watch.lap());

  CaseOutputs outputs;
  std::optional<detail::OutputFile> csv;
  if (!command.output.empty()) {
    outputs.final_fields = [&](double, const auto& fields) {
      write_pieces(command.output, part, fields);
    };
  }
  if (!command.probes.empty()) {
    if (speaks) csv.emplace(command.probes).write(probes_csv_header(setup.probes));
    outputs.probes = [&](double time, const auto& values) {
      if (csv) csv->write(probes_csv_row(time, values));
    };
  }
  CaseResult result = run_case(setup, domain, outputs, progress);
  if (csv && result.converged) csv->commit();
  progress.stage("");

  result.warnings = all_warnings(part);
  result.seconds.insert(result.seconds.begin(), seconds.begin(), seconds.end());
  result.seconds.emplace_back("total", total.seconds());
  if (speaks) {
    for (const std::string& warning : result.warnings)
      fmt::print(stderr, "fvaccel-mpi: warning: {}\n", warning);
    fmt::print("{}", case_report(result, command.json));
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write the report");
    if (!result.converged) fmt::print(stderr, "fvaccel-mpi: no convergence: {}\n", result.message);
  }
  return result.converged ? 0 : exit_not_converged;
}

/// Ends every rank. Most errors strike them all, and are then told once.
[[noreturn]] void fail(MPI_Comm failures, const char* message) {
  int rank = 0, all_failed = 0;
  MPI_Request everyone = MPI_REQUEST_NULL;
  MPI_Comm_rank(failures, &rank);
  MPI_Ibarrier(failures, &everyone);
  // Rank 0 gives up first, so that it alone speaks if it can.
  for (const Stopwatch watch; !all_failed && watch.seconds() < (rank == 0 ? 1 : 2);) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    MPI_Test(&everyone, &all_failed, MPI_STATUS_IGNORE);
  }
  if (!all_failed) {
    std::fprintf(stderr, "fvaccel-mpi: on rank %d: %s\n", rank, message);
    MPI_Abort(failures, exit_bad_input);
  }
  if (rank == 0) std::fprintf(stderr, "fvaccel-mpi: %s\n", message);
  MPI_Finalize();
  std::_Exit(exit_bad_input);
}

/// PETSc's options start at the first word with one dash and a long name.
int count_own_arguments(int argc, char** argv) {
  const auto is_petscs = [](std::string_view word) {
    return word.size() > 2 && word[0] == '-' && word[1] != '-';
  };
  return static_cast<int>(std::find_if(argv + 1, argv + argc, is_petscs) - argv);
}

int run(int argc, char** argv, std::shared_ptr<PetscRanks>& ranks) {
  SolveCommand command;
  CLI::App app("Solves fvaccel's case files on many ranks, through PETSc", "fvaccel-mpi");
  app.set_version_flag("--version", FVACCEL_VERSION);
  CLI::App& options = *app.require_subcommand(1)->add_subcommand("solve", "Solve a case file");
  options.footer("PETSc's options, such as -pc_type gamg -ksp_monitor, come last.");
  add_solve_options(options, command, "NAME.pvtu, for ParaView");
  options.add_flag("--json", command.json, "Print the report as JSON");
  const int own = count_own_arguments(argc, argv);
  const auto misplaced = std::find_if(argv + own, argv + argc, [](std::string_view word) {
    return word.starts_with("--") || word == "-o";
  });
  if (misplaced != argv + argc) {
    throw InvalidArgument(fmt::format("{} must come before PETSc's options, which start at {}",
                                      *misplaced, argv[own]));
  }
  try {
    app.parse(own, argv);
  } catch (const CLI::Success& request) {
    return own_rank() == 0 ? app.exit(request) : 0;
  }
  return solve(command, ranks);
}

}  // namespace
}  // namespace fvaccel::mpi

int main(int argc, char** argv) {
  using namespace fvaccel;
  const int own = mpi::count_own_arguments(argc, argv);
  std::vector<char*> words{argv[0]};
  words.insert(words.end(), argv + own, argv + argc + 1);
  int count = argc - own + 1;
  char** petsc_words = words.data();
  if (PetscInitialize(&count, &petsc_words, nullptr, nullptr)) return tools::exit_bad_input;
  MPI_Comm failures = MPI_COMM_NULL;
  MPI_Comm_dup(PETSC_COMM_WORLD, &failures);
  std::shared_ptr<mpi::PetscRanks> ranks;
  int status = 0;
  try {
    petsc::check(PetscPushErrorHandler(PetscReturnErrorHandler, nullptr));
    register_petsc_types();
    omp_set_num_threads(petsc::world_threads());  // for work on the mesh
    status = mpi::run(argc, argv, ranks);
  } catch (const std::exception& error) {
    mpi::fail(failures, error.what());
  }
  ranks.reset();
  MPI_Comm_free(&failures);
  return PetscFinalize() ? tools::exit_bad_input : status;
}
