#include "mesh/assembly/operand.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace fvaccel::detail {

template <class T>
Operand<T>::Operand(const DomainState<T>& domain, std::string name, fv::Location location,
                    T fallback, std::shared_ptr<const DeviceBuffer<Index>> sites)
    : domain_(&domain),
      name_(std::move(name)),
      location_(location),
      fallback_(fallback),
      sites_(std::move(sites)),
      values_(domain.backend),
      scratch_(domain.backend) {}

template <class T>
typename Operand<T>::Step Operand<T>::prepare(const Piece& piece) {
  const Backend& backend = domain_->backend;
  Step step{.program = DeviceBuffer<kernels::Instruction>(backend), .constant = T(piece.constant)};
  if (piece.field) {
    require_field(*piece.field, domain_, location_, name_);
    step.field = std::static_pointer_cast<const FieldValues<T>>(piece.field);
    uses_fields_ = true;
  }
  if (piece.formula) {
    step.program = DeviceBuffer<kernels::Instruction>(backend, piece.formula->program);
    step.uses_position = piece.formula->uses_position;
    uses_time_ = uses_time_ || piece.formula->uses_time;
    uses_u_ = uses_u_ || piece.formula->uses_u;
  }
  if (!piece.where.empty()) {
    if (sites_) throw InvalidArgument(name_ + " is for one patch, and cannot be given in parts");
    step.sites.emplace(backend, domain_->sites(location_, piece.where));
  }
  return step;
}

template <class T>
void Operand<T>::add(const Piecewise& pieces, double sign) {
  Summand summand{.sign = T(sign)};
  for (const Piece& piece : pieces) summand.steps.push_back(prepare(piece));
  is_direct_ =
      summands_.empty() && pieces.size() == 1 && !pieces[0].formula && !(sites_ && pieces[0].field);
  summands_.push_back(std::move(summand));
  const std::size_t size = sites_ ? sites_->size() : domain_->ordering(location_).order.size();
  if (!is_direct_) sized(values_, size);
  if (summands_.size() == 2) sized(scratch_, size);
}

template <class T>
void Operand<T>::add(const fv::Coefficient& scalar, double sign) {
  const auto& components = FvAccess::components(scalar);
  if (components.size() != 1) {
    throw InvalidArgument(
        fmt::format("{} must be a scalar, but has {} components", name_, components.size()));
  }
  add(components[0], sign);
}

template <class T>
void Operand<T>::evaluate(Queue& queue, const Summand& summand, double time,
                          const DeviceBuffer<T>* u, DeviceBuffer<T>& values) const {
  for (const Step& step : summand.steps) {
    const DeviceBuffer<Index>* sites = step.sites ? &*step.sites : sites_.get();
    const auto* points = step.uses_position ? &domain_->centroids(location_) : nullptr;
    const DeviceBuffer<T>* read = step.field             ? &step.field->values()
                                  : step.program.empty() ? nullptr
                                                         : u;
    queue.launch(
        sites ? sites->size() : values.size(),
        kernels::Evaluate<T>{queue.read(step.program),
                             static_cast<int>(step.program.size()),
                             sites ? queue.read(*sites) : nullptr,
                             !step.sites,
                             points ? queue.read(*points) : nullptr,
                             time,
                             {read ? queue.read(*read) : nullptr, read ? 1 : step.constant},
                             queue.write(values)});
  }
}

template <class T>
bool Operand<T>::update(Queue& queue, double time, const DeviceBuffer<T>* u) {
  if (updated_at_ && !uses_fields_ && !uses_u_ && (!uses_time_ || *updated_at_ == time))
    return false;
  if (uses_u_ && !u) throw InvalidArgument(name_ + " depends on u, which is not known here");
  for (std::size_t k = 0; !is_direct_ && k < summands_.size(); ++k) {
    evaluate(queue, summands_[k], time, uses_u_ ? u : nullptr, k == 0 ? values_ : scratch_);
    if (k > 0) axpy(summands_[k].sign * summands_[0].sign, scratch_, values_);
  }
  updated_at_ = time;
  return true;
}

template <class T>
const DeviceBuffer<T>* Operand<T>::array() const {
  if (!is_direct_) return &values_;
  return uses_fields_ ? &summands_[0].steps[0].field->values() : nullptr;
}

template <class T>
T Operand<T>::scale() const {
  if (summands_.empty()) return fallback_;
  return summands_[0].sign * (array() ? 1 : summands_[0].steps[0].constant);
}

template <class T>
kernels::Input<T> Operand<T>::input(Queue& queue) const {
  return {array() ? queue.read(*array()) : nullptr, scale()};
}

template <class T>
T Operand<T>::value_at(Queue& queue, Index i) const {
  return array() ? scale() * queue.fetch(*array(), i) : scale();
}

template <class T>
void Operand<T>::check(Queue& queue, double low, double high, Index only) const {
  if (summands_.empty()) return;
  const bool all = array() && only < 0;
  const std::vector<T> values = all ? array()->to_host() : std::vector{value_at(queue, only)};
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double value = all ? scale() * values[i] : values[i];
    if (std::isfinite(value) && value >= low && value <= high) continue;
    std::string message = fmt::format("{} is {:g}", name_, std::isnan(value) ? NAN : value);
    if (array()) {
      const Index site = only >= 0 ? only : sites_ ? queue.fetch(*sites_, i) : Index(i);
      message += " in " + domain_->describe(location_, site);
    }
    if (uses_time_) message += fmt::format(" at t = {:g}", *updated_at_);
    throw InvalidArgument(message + (!std::isfinite(value) ? ", but must be finite"
                                     : value < low
                                         ? fmt::format(", but must be at least {:g}", low)
                                         : fmt::format(", but must be at most {:g}", high)));
  }
}

template <class T>
Velocity<T>::Velocity(const DomainState<T>& domain, const fv::Coefficient& velocity, double sign)
    : domain_(&domain) {
  const auto& components = FvAccess::components(velocity);
  bool has_field = false;
  for (const Piecewise& pieces : components) {
    for (const Piece& piece : pieces) {
      has_field = has_field || piece.field;
      // Regions, like cell fields, give a velocity in cells.
      const auto regions = domain.mesh.regions();
      if ((piece.field && piece.field->location == fv::Location::cells) ||
          std::ranges::find(regions, piece.where, &Region::name) != regions.end()) {
        from_ = From::cell_velocity;
      }
    }
  }
  if (components.size() == 1 && has_field && from_ == From::face_velocity) {
    from_ = From::fluxes;
  } else if (components.size() != 2 && components.size() != 3) {
    throw InvalidArgument("a velocity must be a vector, or a scalar face field of fluxes");
  }
  const auto location = from_ == From::cell_velocity ? fv::Location::cells : fv::Location::faces;
  for (std::size_t c = 0; c < 3; ++c) {
    components_.emplace_back(domain, from_ == From::fluxes ? "the flux" : "the velocity", location);
    if (c < components.size()) components_[c].add(components[c], sign);
  }
}

template <class T>
bool Velocity<T>::uses_u() const {
  return std::ranges::any_of(components_, &Operand<T>::uses_u);
}

template <class T>
bool Velocity<T>::update(Queue& queue, double time, const DeviceBuffer<T>* u_cells,
                         const DeviceBuffer<T>* u_faces) {
  bool changed = false;
  for (Operand<T>& component : components_) {
    changed |= component.update(queue, time, from_ == From::cell_velocity ? u_cells : u_faces);
  }
  return changed;
}

template <class T>
void Velocity<T>::write_fluxes(Queue& queue, const Operand<T>& active,
                               DeviceBuffer<T>& flux) const {
  queue.launch(domain_->ranges.twins,
               kernels::FaceFluxes<T>{domain_->grid(queue), from_, components_[0].input(queue),
                                      components_[1].input(queue), components_[2].input(queue),
                                      active.input(queue), queue.write(flux)});
}

template <class T>
void Velocity<T>::check(Queue& queue) const {
  for (const Operand<T>& component : components_) component.check(queue);
}

template class Operand<float>;
template class Operand<double>;
template class Velocity<float>;
template class Velocity<double>;

}  // namespace fvaccel::detail
