// Takes an equation's coefficients into its matrix and right-hand side.
#include <fmt/core.h>

#include "backend/core/matrix_state.hpp"
#include "mesh/assembly/equation.hpp"

namespace fvaccel::detail {
namespace {

template <class T>
DeviceCsrMatrix<T> zero_matrix(const DomainState<T>& domain) {
  const auto copy = [](const DeviceBuffer<Index>& source) {
    auto buffer = Queue(source.backend()).allocate<Index>(source.size());
    buffer.copy_from(source);
    return buffer;
  };
  const std::size_t rows = domain.cell_count();
  return {rows, rows, copy(domain.offsets), copy(domain.columns),
          DeviceBuffer<T>(domain.backend, domain.columns.size())};
}

}  // namespace

template <class T>
EquationState<T>::EquationState(std::shared_ptr<const DomainState<T>> domain,
                                const fv::Terms& terms, const std::vector<fv::Boundary>& boundaries,
                                const fv::EquationOptions& options)
    : domain_(std::move(domain)),
      backend_(domain_->backend),
      inputs_(*domain_, terms, boundaries, options),
      matrix_(zero_matrix(*domain_)) {
  const kernels::FaceRanges& faces = domain_->ranges;
  const Index cells = domain_->cell_count();
  sized(conductance_, faces.empty);
  sized(row_sums_, cells);
  sized(two_point_rhs_, cells);
  // Zeros, which a face without a condition keeps.
  for (Values* data : {&hold_, &lift_, &inflow_})
    *data = Values(backend_, faces.twins - faces.boundary);
  totals_ = DeviceBuffer<kernels::CellTotals>(backend_, domain_->part_starts.size());
  if (inputs_.velocity) sized(flux_, faces.twins);
  if (inputs_.uses_face_u) sized(u_faces_, faces.end);
  if (!inputs_.face_sources.empty()) sized(shares_, 2 * std::size_t(faces.boundary));
  if (inputs_.diffusivity.size() > 1 || !domain_->is_orthogonal) {
    sized(tilt_, faces.wedge);
    slip_ = DeviceBuffer<kernels::StoredVector<T>>(backend_, hold_.size());
  }
  if (inputs_.capacity.is_given()) {
    for (Values* values : {&history_, &step_start_, &previous_start_})
      *values = Values(backend_, cells);
  } else if (!inputs_.uses_u) {
    assemble(nullptr);
  }
}

template <class T>
kernels::VolumeTerms<T> EquationState<T>::volume_terms(Queue& queue) const {
  return {inputs_.capacity.input(queue),
          inputs_.reaction.input(queue),
          inputs_.source.input(queue),
          {queue.read(history_), T(rate_ != 0)},
          T(rate_)};
}

template <class T>
kernels::BoundaryData<T> EquationState<T>::boundary_data(Queue& queue, bool with_data) const {
  return {queue.read(hold_), with_data ? queue.read(lift_) : nullptr,
          with_data ? queue.read(inflow_) : nullptr, is_corrected_ ? queue.read(slip_) : nullptr};
}

/// Says whether the conditions' part of the matrix may be new.
template <class T>
bool EquationState<T>::apply_conditions(Queue& queue) {
  using enum ConditionPart::Kind;
  bool changed = false;
  for (auto& condition : inputs_.conditions) {
    for (Operand<T>& part : condition.parts) {
      changed |= part.update(queue, time_, &u_faces_) && &part == &condition[h];
    }
    const bool radiates = condition[emissivity].is_given();
    changed |= radiates;
    const auto input = [&](ConditionPart::Kind kind) { return condition[kind].input(queue); };
    queue.launch(
        condition.faces->size(),
        kernels::ApplyCondition<T>{
            domain_->grid(queue), queue.read(*condition.faces), queue.read(conductance_),
            inputs_.active.input(queue), condition[value].is_given(), input(value), input(flux),
            input(total_flow), input(h), input(ambient), input(emissivity), input(surroundings),
            condition.area, condition.absolute_zero, radiates ? queue.read(u_faces_) : nullptr,
            queue.write(hold_), queue.write(lift_), queue.write(inflow_)});
  }
  return changed;
}

template <class T>
void EquationState<T>::share_face_sources(Queue& queue) {
  if (shares_.empty()) return;
  fill(shares_, 0);
  for (auto& [faces, per_area] : inputs_.face_sources) {
    per_area.update(queue, time_, &u_faces_);
    queue.launch(faces->size(),
                 kernels::ShareFaceSource<T>{domain_->grid(queue), inputs_.material(queue),
                                             queue.read(*faces), per_area.input(queue),
                                             queue.write(shares_)});
  }
}

template <class T>
void EquationState<T>::sum_cell_terms(Queue& queue) {
  const std::vector<Index>& starts = domain_->part_starts;
  for (std::size_t part = 0; part + 1 < starts.size(); ++part) {
    queue.launch(
        starts[part + 1] - starts[part],
        kernels::CellTerms<T>{domain_->grid(queue), starts[part], inputs_.material(queue),
                              volume_terms(queue), boundary_data(queue, true),
                              queue.read(conductance_), queue.read(flux_), queue.read(shares_),
                              domain_->counted(queue), queue.write(row_sums_),
                              queue.write(two_point_rhs_), queue.write(totals_) + part});
  }
}

template <class T>
void EquationState<T>::fetch_totals(Queue& queue) {
  part_totals_ = totals_.to_host();
  is_corrected_ = part_totals_.back()[0] > negligible_gap<T>;
  part_totals_.pop_back();
  for (kernels::CellTotals& totals : part_totals_) {
    const double cell = totals[kernels::faulty];
    if (cell >= 0) inputs_.explain_fault(queue, *domain_, static_cast<Index>(cell));
    domain_->combine(totals);
  }
}

template <class T>
void EquationState<T>::assemble(const Values* u) {
  if (inputs_.uses_u && !u) {
    throw InvalidArgument("this equation depends on u, so assemble it with assemble(u)");
  }
  const ProfileRange range(backend_, "assemble");
  Queue queue(backend_);
  if (inputs_.uses_face_u) face_values(*u, u_faces_);
  // Until this ends, because what a failure leaves half done must all be done again.
  const bool from_scratch = !std::exchange(is_assembled_, false);

  const bool new_mask = inputs_.active.update(queue, time_, u) || from_scratch;
  bool new_material = new_mask;
  for (Operand<T>& component : inputs_.diffusivity)
    new_material |= component.update(queue, time_, u);
  if (new_material) {
    queue.launch(conductance_.size(),
                 kernels::Conductances<T>{domain_->grid(queue), inputs_.material(queue),
                                          queue.write(conductance_)});
  }
  const bool new_diffusion = apply_conditions(queue) || new_material;
  if (new_diffusion) weights_are_current_ = false;
  if (new_diffusion && !tilt_.empty()) {
    const std::size_t last = totals_.size() - 1;
    queue.launch(tilt_.size(),
                 kernels::Corrections<T>{domain_->grid(queue), inputs_.material(queue),
                                         queue.read(conductance_), queue.read(hold_),
                                         queue.write(tilt_), queue.write(slip_),
                                         reinterpret_cast<double*>(queue.write(totals_) + last)});
  }

  bool new_matrix = new_diffusion || assembled_rate_ != rate_;
  assembled_rate_ = rate_;
  if (inputs_.velocity && (inputs_.velocity->update(queue, time_, u, &u_faces_) || new_mask)) {
    inputs_.velocity->write_fluxes(queue, inputs_.active, flux_);
    new_matrix = true;
  }
  new_matrix |= inputs_.capacity.update(queue, time_, u);
  new_matrix |= inputs_.reaction.update(queue, time_, u);
  inputs_.source.update(queue, time_, u);
  share_face_sources(queue);
  sum_cell_terms(queue);
  if (new_matrix) {
    MatrixState<T>& matrix = *MatrixState<T>::of(matrix_);
    queue.launch(matrix.values.size(),
                 kernels::MatrixEntries<T>{
                     queue.read(domain_->offsets), queue.read(domain_->entry_sides),
                     queue.read(domain_->parallel), queue.read(conductance_), queue.read(flux_),
                     queue.read(row_sums_), queue.write(matrix.values)});
    matrix.values_changed(queue);
  }
  fetch_totals(queue);
  // Now, while the diffusivity is as assembled.
  if (is_corrected_ || inputs_.scheme > kernels::Convection::blended) update_weights(queue);
  is_assembled_ = true;
}

template <class T>
void EquationState<T>::begin_step(const Values& u, double dt) {
  if (!inputs_.capacity.is_given()) throw InvalidArgument("a time step needs a ddt term");
  if (!(dt > 0) || !std::isfinite(T(1 / dt)) || !std::isfinite(dt)) {
    throw InvalidArgument(fmt::format("a time step must be positive and finite, but is {}", dt));
  }
  if (accepted_.dt > 0 && accepted_.field != &u) {
    throw InvalidArgument("the equation has been stepping another field; restart it first");
  }
  // BDF2 for uneven steps, which is backward Euler when the last step was infinitely long.
  const bool second_order = inputs_.time_scheme == fv::TimeScheme::bdf2 && accepted_.dt > 0;
  const double ratio = second_order ? dt / accepted_.dt : 0;
  step_start_.copy_from(u);
  history_.copy_from(previous_start_);
  axpby(T((1 + ratio) / dt), u, T(-ratio * ratio / (1 + ratio) / dt), history_);
  rate_ = (1 + 2 * ratio) / (1 + ratio) / dt;
  dt_ = dt;
  time_ = accepted_.time + dt;
}

template <class T>
void EquationState<T>::accept_step(const Values& u) {
  std::swap(previous_start_, step_start_);
  accepted_ = {time_, dt_, &u};
}

template <class T>
void EquationState<T>::reject_step(Values& u) {
  time_ = accepted_.time;
  rate_ = 0;
  is_assembled_ = false;
  u.copy_from(step_start_);
}

template <class T>
void EquationState<T>::restart(double time) {
  if (!std::isfinite(time)) throw InvalidArgument("the time to restart at is not finite");
  accepted_ = {.time = time_ = time};
  rate_ = 0;
  is_assembled_ = false;
}

template class EquationState<float>;
template class EquationState<double>;

}  // namespace fvaccel::detail
