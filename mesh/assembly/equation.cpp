// An assembled equation's operators, and the public class.
#include "mesh/assembly/equation.hpp"

namespace fvaccel {
namespace detail {

using kernels::Convection;

template <class T>
void EquationState<T>::update_weights(Queue& queue) {
  if (weights_are_current_) return;
  sized(weights_, domain_->sides.size());
  sized(gradient_, domain_->cell_count());
  if (is_limited()) sized(ranges_, domain_->cell_count());
  queue.launch(domain_->cell_count(),
               kernels::GradientWeights<T>{domain_->grid(queue), inputs_.material(queue),
                                           queue.read(hold_), queue.write(weights_)});
  weights_are_current_ = true;
}

template <class T>
void EquationState<T>::find_gradient(Queue& queue, const Values* u, bool boundary_data) {
  update_weights(queue);
  queue.launch(
      domain_->cell_count(),
      kernels::Gradient<T>{domain_->grid(queue), queue.read(weights_), queue.read(hold_),
                           boundary_data ? queue.read(lift_) : nullptr,
                           boundary_data ? queue.read(shares_) : nullptr, queue.read(conductance_),
                           u ? queue.read(*u) : nullptr, queue.write(gradient_),
                           boundary_data ? queue.write(ranges_) : nullptr});
}

template <class T>
void EquationState<T>::find_flows(Queue& queue, const Values* u, FlowParts parts, Values& flows) {
  const bool corrects = parts.correction && is_corrected_;
  const bool needs_gradient = corrects || parts.scheme > Convection::blended ||
                              (parts.scheme == Convection::blended && domain_->is_skewed);
  if (needs_gradient) find_gradient(queue, u, parts.boundary_data);
  const kernels::Profile<T> profile{{u ? queue.read(*u) : nullptr, T(u != nullptr)},
                                    needs_gradient ? queue.read(gradient_) : nullptr,
                                    boundary_data(queue, parts.boundary_data)};
  if (corrects && !parts.two_point && parts.scheme == Convection::upwind) {
    return queue.launch(domain_->ranges.twins,
                        kernels::CorrectionFlows<T>{domain_->grid(queue), profile,
                                                    queue.read(tilt_), queue.write(flows)});
  }
  queue.launch(
      domain_->ranges.twins,
      kernels::FaceFlows<T>{domain_->grid(queue), profile,
                            parts.two_point ? queue.read(conductance_) : nullptr,
                            corrects ? queue.read(tilt_) : nullptr, parts.scheme, inputs_.blend,
                            queue.read(flux_), queue.read(ranges_), queue.write(flows)});
}

template <class T>
void EquationState<T>::add_flows(Queue& queue, const Values* u, FlowParts parts, const Values& base,
                                 T scale, Values& sums) {
  find_flows(queue, u, parts, face_scratch());
  queue.launch(sums.size(), kernels::SumFlows<T>{domain_->grid(queue),
                                                 queue.read(flows_),
                                                 {queue.read(base), 1},
                                                 scale,
                                                 /*per_volume=*/false,
                                                 queue.write(sums)});
}

template <class T>
DeviceBuffer<T>& EquationState<T>::face_scratch() {
  return sized(flows_, domain_->ranges.end);
}

template <class T>
void EquationState<T>::apply(const Values& x, Values& y, int stream) {
  matrix_.spmv_on(stream, 1, x, 0, y);
  if (is_two_point()) return;
  Queue queue(backend_, stream);
  add_flows(queue, &x, {.correction = true, .scheme = linear_scheme()}, y, 1, y);
}

template <class T>
const DeviceBuffer<T>& EquationState<T>::rhs(const Values& u) {
  Queue queue(backend_);
  const Values* rhs = &two_point_rhs_;
  const auto subtract = [&](const Values* of, FlowParts parts) {
    add_flows(queue, of, parts, *rhs, -1, sized(rhs_, u.size()));
    rhs = &rhs_;
  };
  if (!is_two_point()) {
    subtract(nullptr, {.boundary_data = true, .correction = true, .scheme = linear_scheme()});
  }
  if (is_limited()) subtract(&u, {.boundary_data = true, .scheme = inputs_.scheme});
  return *rhs;
}

template <class T>
void EquationState<T>::residual(const Values& u, Values& cells) {
  Queue queue(backend_);
  cells.copy_from(two_point_rhs_);
  matrix_.spmv_on(0, -1, u, 1, cells);
  if (is_two_point() && !is_limited()) return;
  add_flows(queue, &u, {.boundary_data = true, .correction = true, .scheme = inputs_.scheme}, cells,
            -1, cells);
}

template <class T>
const DeviceBuffer<kernels::StoredVector<T>>& EquationState<T>::gradient(const Values& u) {
  Queue queue(backend_);
  find_gradient(queue, &u, true);
  return gradient_;
}

template <class T>
void EquationState<T>::face_values(const Values& u, Values& faces) {
  Queue queue(backend_);
  // Before the first assembly nothing is known of the boundary, and its faces get their cells'
  // values.
  kernels::Profile<T> profile{};
  const bool needs_gradient = is_assembled_ && (is_corrected_ || domain_->is_skewed);
  if (needs_gradient) {
    find_gradient(queue, &u, true);
    profile.gradient = queue.read(gradient_);
  }
  if (is_assembled_) profile.boundary = boundary_data(queue, true);
  profile.u = {queue.read(u), 1};
  queue.launch(domain_->ranges.twins,
               kernels::FaceValues<T>{
                   domain_->grid(queue), profile,
                   is_assembled_ ? inputs_.active.input(queue) : kernels::Input<T>{nullptr, 1},
                   queue.write(faces)});
  domain_->mirror_twins(queue, 1, faces);
}

template <class T>
void EquationState<T>::face_flows(const Values& u, Values& faces) {
  Queue queue(backend_);
  find_flows(queue, &u, {true, true, true, inputs_.scheme}, faces);
  domain_->mirror_twins(queue, -1, faces);
}

template <class T>
fv::Balance EquationState<T>::balance(const Values& u) {
  face_flows(u, face_scratch());
  Queue queue(backend_);
  queue.launch(u.size(), kernels::SumBalance<T>{
                             domain_->grid(queue), volume_terms(queue), inputs_.active.input(queue),
                             domain_->counted(queue), queue.read(flows_), queue.read(shares_),
                             queue.read(u), queue.write(sized(balance_, 1))});
  auto totals = queue.fetch(balance_);
  domain_->combine(totals);
  return {totals[kernels::boundary_total], totals[kernels::source_total],
          totals[kernels::reaction_total], totals[kernels::storage_total],
          totals[kernels::gross_total]};
}

template class EquationState<float>;
template class EquationState<double>;

}  // namespace detail

namespace fv {
namespace {

using detail::FvAccess;
using detail::Queue;

/// An assembled equation, and the checked values of the field that it is to act on.
template <class T>
struct Call {
  Call(const Equation<T>& equation, const Field<T>& field)
      : state(*FvAccess::state(equation)),
        domain(state.domain()),
        u(detail::scalar_values(domain, field, Location::cells, "u")) {
    state.assemble_if_needed(&u);
  }

  DeviceBuffer<T>& output(Field<T>& field, Location location) const {
    auto& values = detail::scalar_values(domain, field, location, "the output");
    Queue::require_distinct(values, "the output", u, "u");
    return values;
  }

  void clear_inactive(DeviceBuffer<T>& cells) const {
    if (!state.inputs().active.is_given()) return;
    Queue queue(domain.backend);
    queue.launch(
        cells.size(),
        kernels::UpdateActive<T>{
            .active = state.inputs().active.input(queue), .beta = 1, .y = queue.write(cells)});
  }

  detail::EquationState<T>& state;
  const detail::DomainState<T>& domain;
  const DeviceBuffer<T>& u;
};

}  // namespace

template <Real T>
Equation<T>::Equation(const Domain<T>& domain, const Terms& terms,
                      const std::vector<Boundary>& boundaries, const EquationOptions& options)
    : state_(std::make_shared<detail::EquationState<T>>(FvAccess::state(domain), terms, boundaries,
                                                        options)) {}

template <Real T>
void Equation<T>::assemble() {
  FvAccess::state(*this)->assemble(nullptr);
}

template <Real T>
void Equation<T>::assemble(const Field<T>& u) {
  auto& state = *FvAccess::state(*this);
  state.assemble(&detail::scalar_values(state.domain(), u, Location::cells, "u"));
}

template <Real T>
double Equation<T>::time() const {
  return FvAccess::state(*this)->time();
}

template <Real T>
void Equation<T>::restart(double time) {
  FvAccess::state(*this)->restart(time);
}

template <Real T>
const DeviceCsrMatrix<T>& Equation<T>::matrix() {
  FvAccess::state(*this)->assemble_if_needed(nullptr);
  return state_->matrix();
}

template <Real T>
void Equation<T>::apply(const Field<T>& u, Field<T>& cells) {
  const Call call(*this, u);
  call.state.apply(call.u, call.output(cells, Location::cells));
  call.clear_inactive(cells.buffer());
}

template <Real T>
void Equation<T>::residual(const Field<T>& u, Field<T>& cells) {
  const Call call(*this, u);
  call.state.residual(call.u, call.output(cells, Location::cells));
  call.clear_inactive(cells.buffer());
}

template <Real T>
void Equation<T>::gradient(const Field<T>& u, Field<T>& vectors, GradientScheme scheme) {
  const Call call(*this, u);
  Queue queue(call.domain.backend);
  if (scheme == GradientScheme::least_squares) {
    const auto& gradient = call.state.gradient(call.u);
    queue.launch(gradient.size(), kernels::SplitVectors<T>{
                                      queue.read(gradient),
                                      detail::vector_output(queue, call.domain, vectors, call.u)});
    return;
  }
  DeviceBuffer<T>& values = call.state.face_scratch();
  call.state.face_values(call.u, values);
  queue.launch(call.u.size(), kernels::SumVectors<T>{
                                  call.domain.grid(queue), queue.read(values), queue.read(call.u),
                                  detail::vector_output(queue, call.domain, vectors, call.u)});
}

template <Real T>
void Equation<T>::face_values(const Field<T>& u, Field<T>& faces) {
  const Call call(*this, u);
  call.state.face_values(call.u, call.output(faces, Location::faces));
}

template <Real T>
void Equation<T>::face_flows(const Field<T>& u, Field<T>& flux) {
  const Call call(*this, u);
  call.state.face_flows(call.u, call.output(flux, Location::faces));
}

template <Real T>
Balance Equation<T>::balance(const Field<T>& u) {
  const Call call(*this, u);
  return call.state.balance(call.u);
}

template class Equation<float>;
template class Equation<double>;

}  // namespace fv
}  // namespace fvaccel
