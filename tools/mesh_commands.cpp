// fvaccel solve, mesh and devices.
#include <fmt/core.h>

#include <future>

#include "backend/core/files.hpp"
#include "backend/core/registry.hpp"
#include "tools/commands.hpp"
#include "tools/report.hpp"

namespace fvaccel::tools {
namespace {

namespace fs = std::filesystem;

void print_warnings(const Mesh& mesh, Progress& progress) {
  progress.stage("");
  for (const MeshWarning& warning : mesh.warnings()) {
    fmt::print(stderr, "fvaccel: warning: {}\n", warning.message);
  }
}

/// A GPU takes as long to start as a large mesh to read, so the two overlap. This backend is never
/// used, and its errors come again from the one that is.
std::future<Backend> start_gpu_early(const std::string& backend, const fs::path& mesh) {
  constexpr std::size_t most_bytes_per_cell = 100;
  bool is_large = false;
  for (const fs::path& file : {mesh, mesh / "faces", mesh / "constant" / "polyMesh" / "faces"}) {
    std::error_code no_size;
    const auto bytes = fs::file_size(file, no_size);
    is_large = is_large || (!no_size && bytes / most_bytes_per_cell >= detail::least_rows_for_gpu);
  }
  if (!backend.starts_with("cuda") && !(backend == "auto" && is_large)) return {};
  return std::async([=] { return make_backend(backend == "auto" ? "cuda" : backend); });
}

}  // namespace

int SolveCommand::run() const {
  const Stopwatch total;
  const Case setup = read();

  Progress progress;
  Stopwatch watch;
  const auto early = start_gpu_early(backend, setup.mesh);
  progress.stage("reading the mesh");
  const Mesh cells = read_case_mesh(setup);
  print_warnings(cells, progress);
  NamedValues seconds{{"read", watch.lap()}};
  progress.stage(fmt::format("preparing {} cells", cells.cell_count()));
  const fv::Domain<double> domain(make_backend(backend, cells.cell_count()), cells);
  seconds.emplace_back("prepare", watch.lap());

  CaseOutputs outputs;
  std::optional<TimeSeries> series;
  std::optional<detail::OutputFile> csv;
  if (fs::path(output).extension() == ".pvd") {
    series.emplace(output, cells);
    outputs.series = [&](double time, const auto& fields) { series->write(time, fields); };
  } else if (!output.empty()) {
    outputs.final_fields = [&](double /*time*/, const auto& fields) {
      write_vtu(output, cells, fields);
    };
  }
  if (!probes.empty()) {
    csv.emplace(probes).write(probes_csv_header(setup.probes));
    outputs.probes = [&](double time, const auto& values) {
      csv->write(probes_csv_row(time, values));
    };
  }

  CaseResult result = run_case(setup, domain, outputs, progress);
  if (csv && result.converged) csv->commit();
  result.seconds.insert(result.seconds.begin(), seconds.begin(), seconds.end());
  result.seconds.emplace_back("total", total.seconds());
  progress.stage("");
  fmt::print("{}", case_report(result, json));
  if (result.converged) return 0;
  fmt::print(stderr, "fvaccel: no convergence: {}\n", result.message);
  return exit_not_converged;
}

int MeshCommand::run() const {
  Progress progress;
  progress.stage("reading the mesh");
  const Mesh mesh = read_mesh(file, {.scale = scale});
  print_warnings(mesh, progress);
  fmt::print("{}", mesh_report(mesh, json));
  return 0;
}

int DevicesCommand::run() const {
  fmt::print("{}", devices_report(list_devices(), json));
  return 0;
}

}  // namespace fvaccel::tools
