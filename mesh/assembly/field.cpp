// Fields, and the operators on them that need no equation.
#include <fmt/core.h>

#include "fvaccel/kernels/flows.hpp"
#include "mesh/assembly/operand.hpp"
#include "mesh/parallel.hpp"

namespace fvaccel {
namespace detail {

void require_field(const FieldBase& field, const void* domain, fv::Location location,
                   const std::string& name) {
  if (field.domain.get() != domain) throw InvalidArgument(name + " is a field of another domain");
  if (field.location != location) {
    throw InvalidArgument(name + (location == fv::Location::cells
                                      ? " must be a cell field, but is a face field"
                                      : " must be a face field, but is a cell field"));
  }
}

template <class T>
kernels::VectorOutput<T> vector_output(Queue& queue, const DomainState<T>& domain,
                                       fv::Field<T>& field, const DeviceBuffer<T>& input) {
  if (field.components() < std::max(domain.axes_used(), 2) || field.components() > 3) {
    throw LengthMismatch("the components of the vector field", 3, field.components());
  }
  T* pointers[3] = {};
  for (int c = 0; c < field.components(); ++c) {
    auto& values = scalar_values(domain, field[c], fv::Location::cells, "the vector field");
    Queue::require_distinct(values, "the vector field", input, "the input");
    pointers[c] = queue.write(values);
  }
  return {pointers[0], pointers[1], pointers[2]};
}

}  // namespace detail

namespace fv {

using detail::FvAccess;
using detail::Queue;
using detail::scalar_values;

template <Real T>
Location Field<T>::location() const {
  return FvAccess::data(*this).location;
}

template <Real T>
std::size_t Field<T>::size() const {
  return (*this)[0].buffer().size();
}

template <Real T>
const Field<T>& Field<T>::operator[](int component) const {
  if (component < 0 || component >= components()) {
    throw InvalidArgument(
        fmt::format("the field has {} components, and none numbered {}", components(), component));
  }
  return parts_.empty() ? *this : parts_[component];
}

template <Real T>
const DeviceBuffer<T>& Field<T>::buffer() const {
  if (components() > 1) {
    throw InvalidArgument("each component of a field has its own buffer: use field[c].buffer()");
  }
  return static_cast<const detail::FieldValues<T>&>(FvAccess::data(*this)).values();
}

template <Real T>
void Field<T>::fill(const Coefficient& value, double time) {
  const auto& domain = FvAccess::domain(*this);
  const auto& given = FvAccess::components(value);
  if (given.size() != 1 && std::ssize(given) != components()) {
    throw LengthMismatch("the components of the value", components(), given.size());
  }
  Queue queue(domain.backend);
  std::vector<detail::Operand<T>> operands;
  for (int c = 0; c < components(); ++c) {
    auto& operand = operands.emplace_back(domain, "the value", location());
    const detail::Piecewise& pieces = given[given.size() == 1 ? 0 : c];
    operand.add(pieces);
    // A sum is evaluated into a buffer, before an earlier component that it reads is overwritten.
    for (int earlier = 0; earlier < c; ++earlier) {
      if (pieces[0].field == parts_[earlier].data_) operand.add(0);
    }
    operand.update(queue, time, &(*this)[c].buffer());
  }
  for (int c = 0; c < components(); ++c) {
    auto& values = scalar_values(domain, (*this)[c], location(), "a component");
    queue.launch(values.size(), kernels::Evaluate<T>{.u = operands[c].input(queue),
                                                     .values = queue.write(values)});
  }
}

template <Real T>
void Field<T>::upload(std::span<const T> values) {
  const std::size_t width = components();
  if (values.size() != size() * width) {
    throw LengthMismatch("the host array", size() * width, values.size());
  }
  const auto& order = FvAccess::domain(*this).ordering(location()).order;
  detail::LargeArray<T> ordered(size());
  for (int c = 0; c < components(); ++c) {
    detail::parallel_for(std::ssize(order),
                         [&](Index i) { ordered[i] = values[order[i] * width + c]; });
    (*this)[c].buffer().upload(ordered);
  }
}

template <Real T>
std::vector<T> Field<T>::to_host() const {
  const std::size_t width = components();
  const auto& order = FvAccess::domain(*this).ordering(location()).order;
  auto values = detail::large_vector<T>(size() * width);
  detail::LargeArray<T> ordered(size());
  for (int c = 0; c < components(); ++c) {
    (*this)[c].buffer().download(ordered);
    detail::parallel_for(std::ssize(order),
                         [&](Index i) { values[order[i] * width + c] = ordered[i]; });
  }
  return values;
}

template <Real T>
void interpolate(const Field<T>& cells, Field<T>& faces) {
  const auto& domain = FvAccess::domain(cells);
  if (faces.components() != cells.components()) {
    throw LengthMismatch("the components of the output", cells.components(), faces.components());
  }
  Queue queue(domain.backend);
  for (int c = 0; c < cells.components(); ++c) {
    const auto& u = scalar_values(domain, cells[c], Location::cells, "the input");
    auto& values = scalar_values(domain, faces[c], Location::faces, "the output");
    queue.launch(domain.ranges.twins, kernels::FaceValues<T>{domain.grid(queue),
                                                             {{queue.read(u), 1}},
                                                             /*active=*/{nullptr, 1},
                                                             queue.write(values)});
    domain.mirror_twins(queue, 1, values);
  }
}

template <Real T>
void face_flux(const Coefficient& velocity, Field<T>& flux, double time) {
  const auto& domain = FvAccess::domain(flux);
  auto& values = scalar_values(domain, flux, Location::faces, "the flux");
  Queue queue(domain.backend);
  detail::Velocity<T> prepared(domain, velocity);
  prepared.update(queue, time, nullptr, nullptr);
  prepared.write_fluxes(queue, {domain, "the mask", Location::cells, 1}, values);
  domain.mirror_twins(queue, -1, values);
}

template <Real T>
void divergence(const Field<T>& flux, Field<T>& cells) {
  const auto& domain = FvAccess::domain(flux);
  const auto& flows = scalar_values(domain, flux, Location::faces, "the flux");
  auto& sums = scalar_values(domain, cells, Location::cells, "the output");
  Queue queue(domain.backend);
  queue.launch(sums.size(), kernels::SumFlows<T>{domain.grid(queue),
                                                 queue.read(flows),
                                                 {},
                                                 1,
                                                 /*per_volume=*/true,
                                                 queue.write(sums)});
}

template <Real T>
void reconstruct(const Field<T>& flux, Field<T>& vectors) {
  const auto& domain = FvAccess::domain(flux);
  const auto& flows = scalar_values(domain, flux, Location::faces, "the flux");
  Queue queue(domain.backend);
  queue.launch(domain.cell_count(),
               kernels::SumVectors<T>{domain.grid(queue), queue.read(flows), nullptr,
                                      detail::vector_output(queue, domain, vectors, flows)});
}

}  // namespace fv

#define FVACCEL_FIELDS(T)                                                     \
  template class fv::Field<T>;                                                \
  template void fv::interpolate(const fv::Field<T>&, fv::Field<T>&);          \
  template void fv::face_flux(const fv::Coefficient&, fv::Field<T>&, double); \
  template void fv::divergence(const fv::Field<T>&, fv::Field<T>&);           \
  template void fv::reconstruct(const fv::Field<T>&, fv::Field<T>&);          \
  template kernels::VectorOutput<T> detail::vector_output(                    \
      detail::Queue&, const detail::DomainState<T>&, fv::Field<T>&, const DeviceBuffer<T>&);
FVACCEL_FIELDS(float)
FVACCEL_FIELDS(double)

}  // namespace fvaccel
