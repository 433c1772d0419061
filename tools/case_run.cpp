#include "tools/case_run.hpp"

#include <fmt/format.h>

#include "mesh/assembly/equation.hpp"
#include "mesh/parallel.hpp"

namespace fvaccel::tools {
namespace {

using detail::FvAccess;

/// Samples a field on its device, so that only the probes' values reach the host.
class Probes {
 public:
  Probes(const Case& setup, const fv::Domain<double>& domain)
      : state_(*FvAccess::state(domain)), values_(domain.backend(), setup.probes.size()) {
    std::vector<Index> cells;
    std::vector<kernels::Vector> offsets;
    for (const CaseProbe& probe : setup.probes) {
      require_axes(setup, domain, probe.axes, probe.line);
      const std::optional<Index> found = state_.ranks ? state_.ranks->probe_cell(probe.point)
                                                      : domain.mesh().find_cell(probe.point);
      const Index cell = found.value_or(0);
      // Several ranks can have a point that lies between them.
      const double weight = found ? 1 : 0;
      kernels::Totals<1> total{{weight}};
      state_.combine(total);
      if (total[0] == 0) {
        throw FileError(setup.file.string(), probe.line,
                        fmt::format("probe '{}' at ({:g}) lies outside the mesh", probe.name,
                                    fmt::join(probe.point, ", ")));
      }
      const Vec3 &centre = domain.mesh().cell_centroids()[cell], &point = probe.point;
      cells.push_back(state_.cells.position[cell]);
      offsets.push_back({point[0] - centre[0], point[1] - centre[1], point[2] - centre[2]});
      weights_.emplace_back(probe.name, weight / total[0]);
    }
    cells_ = {domain.backend(), cells};
    offsets_ = {domain.backend(), offsets};
  }

  NamedValues sample(fv::Equation<double>& equation, const fv::Field<double>& u) {
    if (weights_.empty()) return {};
    auto& assembled = *FvAccess::state(equation);
    assembled.assemble_if_needed(&u.buffer());
    const auto& gradient = assembled.gradient(u.buffer());
    detail::Queue queue(state_.backend);
    queue.launch(
        values_.size(),
        kernels::Sample<double>{queue.read(cells_), queue.read(offsets_), queue.read(u.buffer()),
                                queue.read(gradient), queue.write(values_)});
    std::vector<double> values = values_.to_host();
    for (std::size_t k = 0; k < values.size(); ++k) values[k] *= weights_[k].second;
    if (state_.ranks) state_.ranks->combine(values, {});
    NamedValues named = weights_;
    for (std::size_t k = 0; k < values.size(); ++k) named[k].second = values[k];
    return named;
  }

 private:
  const detail::DomainState<double>& state_;
  NamedValues weights_;
  DeviceBuffer<Index> cells_{state_.backend};
  DeviceBuffer<kernels::Vector> offsets_{state_.backend};
  DeviceBuffer<double> values_;
};

class Run {
 public:
  Run(const Case& setup, const fv::Domain<double>& domain, const CaseOutputs& outputs,
      Progress& progress)
      : setup_(setup),
        domain_(domain),
        state_(*FvAccess::state(domain)),
        outputs_(outputs),
        progress_(progress),
        probes_(setup, domain),
        equation_(make_equation(setup, domain)),
        solver_(equation_, setup.solver, setup.outer),
        u_(domain.field(setup.initial)) {
    if (!std::isfinite(norm(u_.buffer(), Norm::max))) {
      throw FileError(setup.file.string(), 0,
                      "the initial value or guess is not finite in every cell");
    }
  }

  CaseResult run() {
    result_.seconds.emplace_back("assemble", watch_.lap());
    try {
      setup_.time ? march(*setup_.time) : solve_steady();
      result_.converged = true;
    } catch (const fv::NotConverged& failure) {
      count(failure.report);
      if (setup_.time) {
        result_.message =
            fmt::format("in the step from t = {:g}: {}", equation_.time(), result_.message);
      }
    }
    result_.seconds.emplace_back("solve", watch_.lap() - write_seconds_);
    progress_.stage("measuring the result");
    measure();
    result_.seconds.emplace_back("report", watch_.lap());
    if (result_.converged) write(outputs_.final_fields);
    result_.seconds.emplace_back("write", write_seconds_);
    return result_;
  }

 private:
  void count(const fv::Report& report) {
    result_.message = report.message;
    result_.iterations += report.iterations;
    result_.outer_iterations += report.outer_iterations;
    result_.relative_residual =
        kernels::larger(result_.relative_residual, report.relative_residual);
    result_.floating_parts = report.floating_parts;
    result_.removed_imbalance = report.removed_imbalance;
  }

  void solve_steady() {
    progress_.stage("setting up multigrid");
    if (progress_.is_shown()) {
      solver_.options().callback = [&](int iteration, double residual) {
        progress_.update(fmt::format("iteration {}, residual {:.2e}", iteration, residual));
        return true;
      };
    }
    count(solver_.solve(u_));
    close_balance();
    record(/*with_fields=*/true);
  }

  /// A good conductor at a fixed value makes the right-hand side far larger than the flows, which
  /// a residual that meets the tolerance can then still spoil.
  void close_balance() {
    const fv::Balance balance = equation_.balance(u_);
    const double net = std::fabs(balance.net() - result_.removed_imbalance);
    if (net <= 1000 * setup_.solver.rtol * balance.gross) return;
    auto finer = domain_.field(u_);
    solver_.options().rtol = std::max(1e-3 * setup_.solver.rtol, 1e-14);
    fv::Report report;
    try {
      report = solver_.solve(finer);
    } catch (const fv::NotConverged& failure) {
      report = failure.report;  // rounding may end the gains early
    }
    if (report.relative_residual < result_.relative_residual) {
      result_.relative_residual = report.relative_residual;
      u_.fill(finer);
    } else {
      equation_.assemble(u_);
    }
    result_.iterations += report.iterations;
    result_.outer_iterations += report.outer_iterations;
  }

  void march(const CaseTime& time) {
    // A remainder below this fraction of a step is rounding.
    constexpr double slack = 1e-6;
    const auto steps =
        static_cast<std::int64_t>(std::max(1.0, std::ceil(time.end / time.step - slack)));
    const double remainder = time.end - static_cast<double>(steps - 1) * time.step;
    const double last_step =
        std::fabs(remainder - time.step) > slack * time.step ? remainder : time.step;
    const double interval = time.output_interval > 0 ? time.output_interval : time.end / 100;
    double intervals_written = 0;
    record(/*with_fields=*/true);
    while (result_.steps < steps) {
      const bool is_last = result_.steps + 1 == steps;
      count(solver_.step(u_, is_last ? last_step : time.step));
      ++result_.steps;
      result_.time = is_last ? time.end : static_cast<double>(result_.steps) * time.step;
      const double intervals = std::floor((result_.time + slack * time.step) / interval);
      record(is_last || intervals > std::exchange(intervals_written, intervals));
      progress_.update(fmt::format("step {} of {}, t = {:g}", result_.steps, steps, result_.time));
    }
  }

  void record(bool with_fields) {
    if (outputs_.probes) outputs_.probes(result_.time, probes_.sample(equation_, u_));
    if (with_fields) write(outputs_.series);
  }

  /// Empty without an exact solution.
  const std::vector<double>& errors() {
    if (!setup_.exact || std::exchange(errors_step_, result_.steps) == result_.steps)
      return errors_;
    auto error = domain_.field();
    error.fill(*setup_.exact, result_.time);
    axpby(1.0, u_.buffer(), -1.0, error.buffer());
    return errors_ = error.to_host();
  }

  void write(const CaseOutputs::Fields& output) {
    if (!output) return;
    const Stopwatch watch;
    if (!setup_.time) progress_.stage("writing the result");
    auto flows = domain_.zeros(1, fv::Location::faces), vectors = domain_.zeros(3);
    equation_.face_flows(u_, flows);
    fv::reconstruct(flows, vectors);
    std::vector<CellField> fields;
    fields.push_back({"u", u_.to_host()});
    fields.push_back({"flux", vectors.to_host(), 3});
    if (setup_.exact) fields.push_back({"error", errors()});
    output(result_.time, fields);
    write_seconds_ += watch.seconds();
  }

  bool owns(Index cell) const { return !state_.ranks || state_.ranks->owns(cell); }

  void measure() {
    const Mesh& mesh = domain_.mesh();
    std::vector<bool> active(mesh.cell_count(), true);
    for (const CaseMaterial& material : setup_.regions) {
      if (material.active) continue;
      for (const Index cell : mesh.region(material.region).cells) active[cell] = false;
    }
    measure_cells(active);
    measure_patches(active);
    result_.probes = probes_.sample(equation_, u_);
    result_.balance = equation_.balance(u_);
    result_.backend = domain_.backend().name();
    result_.backend_reason = domain_.backend().reason();
    for (const MeshWarning& warning : mesh.warnings()) result_.warnings.push_back(warning.message);
  }

  void measure_cells(const std::vector<bool>& active) {
    enum { cells, volume, integral, squared_error, negated_min, max, max_error };
    using Totals = kernels::Totals<4, 3>;
    const std::vector<double> u = u_.to_host(), &error = errors();
    const auto volumes = domain_.mesh().cell_volumes();
    // A fixed number of shares, so that the sums do not depend on the threads.
    std::vector<Totals> shares(std::ssize(u) > detail::parallel_threshold ? 256 : 1);
    detail::for_each_share(std::ssize(u), std::ssize(shares), [&](detail::Share share) {
      auto own = Totals::identity();
      for (Index i = share.first; i < share.last; ++i) {
        own.add(cells, owns(i));
        if (!owns(i) || !active[i]) continue;
        const double e = error.empty() ? 0 : error[i], v = volumes[i];
        own.merge({{0, v, v * u[i], v * e * e, -u[i], u[i], std::fabs(e)}});
      }
      shares[share.number] = own;
    });
    auto totals = Totals::identity();
    for (const Totals& share : shares) totals.merge(share);
    state_.combine(totals);
    result_.cells = static_cast<std::int64_t>(totals[cells]);
    result_.lowest = result_.min = -totals[negated_min];
    result_.peak = result_.max = totals[max];
    result_.volume_average = totals[integral] / totals[volume];
    if (!setup_.exact) return;
    result_.rms_error = std::sqrt(totals[squared_error] / totals[volume]);
    result_.max_error = totals[max_error];
  }

  void measure_patches(const std::vector<bool>& active) {
    const Mesh& mesh = domain_.mesh();
    auto faces = domain_.zeros(1, fv::Location::faces);
    const Index first = mesh.internal_face_count();
    detail::Queue queue(state_.backend);
    equation_.face_values(u_, faces);
    const std::vector<double> values = queue.fetch_from(faces.buffer(), first);
    equation_.face_flows(u_, faces);
    const std::vector<double> flows = queue.fetch_from(faces.buffer(), first);
    for (const Patch& patch : mesh.patches()) {
      enum { area, inflow, integral, negated_min, max };
      auto totals = kernels::Totals<3, 2>::identity();
      for (const Index f : patch.faces) {
        if (f < first || !owns(mesh.owner()[f]) || !active[mesh.owner()[f]]) continue;
        const Index k = state_.faces.position[f] - first;
        const Vec3& surface = mesh.face_areas()[f];
        const double size = std::hypot(surface[0], surface[1], surface[2]);
        totals.merge({{size, -flows[k], size * values[k], -values[k], values[k]}});
      }
      state_.combine(totals);
      if (totals[area] == 0) continue;
      result_.patches.push_back(
          {patch.name, totals[area], totals[inflow], totals[integral] / totals[area]});
      result_.lowest = std::min(result_.lowest, -totals[negated_min]);
      result_.peak = std::max(result_.peak, totals[max]);
    }
  }

  Stopwatch watch_;
  const Case& setup_;
  const fv::Domain<double>& domain_;
  const detail::DomainState<double>& state_;
  const CaseOutputs& outputs_;
  Progress& progress_;
  Probes probes_;
  fv::Equation<double> equation_;
  fv::Solver<double> solver_;
  fv::Field<double> u_;
  CaseResult result_;
  double write_seconds_ = 0;
  std::vector<double> errors_;
  std::int64_t errors_step_ = -1;
};

}  // namespace

CaseResult run_case(const Case& setup, const fv::Domain<double>& domain, const CaseOutputs& outputs,
                    Progress& progress) {
  progress.stage("assembling");
  return Run(setup, domain, outputs, progress).run();
}

}  // namespace fvaccel::tools
