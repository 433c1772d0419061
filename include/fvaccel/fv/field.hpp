// A mesh on a device, fields on it, and the operators that need no boundary conditions.
#pragma once

#include <string>
#include <string_view>

#include "fvaccel/buffer.hpp"
#include "fvaccel/mesh.hpp"

namespace fvaccel::fv {

enum class Location { cells, faces };

template <Real T>
class Field;

}  // namespace fvaccel::fv

namespace fvaccel::detail {

struct FvAccess;
struct Formula;
struct FieldBase;
template <class T>
struct FieldValues;
template <class T>
struct DomainState;

/// A formula, a field or else a constant, in a named part of the mesh or else everywhere.
struct Piece {
  double constant = 0;
  std::shared_ptr<const Formula> formula;
  std::shared_ptr<const FieldBase> field;
  std::string where;
};

/// One component of a coefficient. Later pieces override earlier ones.
using Piecewise = std::vector<Piece>;

}  // namespace fvaccel::detail

namespace fvaccel::fv {

/// A number, a field, or a formula in x, y, z, t, pi and the unknown u, such as "45*(1 + u/900)".
/// A field is kept alive, and read whenever the coefficient is evaluated.
class Coefficient {
 public:
  Coefficient(double value) : components_{{{.constant = value}}} {}
  /// Throws InvalidArgument for text that is no formula.
  template <std::convertible_to<std::string_view> Text>
  Coefficient(const Text& formula) : Coefficient(parse(formula)) {}
  template <Real T>
  Coefficient(const Field<T>& field) {
    for (int c = 0; c < field.components(); ++c) components_.push_back({{.field = field[c].data_}});
  }

  /// This coefficient, but `value` in a region (or on a patch, where it is evaluated on faces).
  /// A scalar that meets a tensor stands for that multiple of the identity.
  [[nodiscard]] Coefficient in(const std::string& region, const Coefficient& value) const;

 private:
  friend struct detail::FvAccess;
  Coefficient() = default;
  static Coefficient parse(std::string_view formula);
  std::vector<detail::Piecewise> components_;
};

Coefficient vector(const Coefficient& x, const Coefficient& y, const Coefficient& z = 0);

/// A symmetric tensor. A field of six components in this order is one too.
Coefficient tensor(const Coefficient& xx, const Coefficient& yy, const Coefficient& zz,
                   const Coefficient& xy, const Coefficient& yz, const Coefficient& xz);

/// Values on the device, one per cell or per face and component.
template <Real T>
class Field {
 public:
  Field(Field&&) noexcept = default;
  /// Equations would go on reading the old values: use `fill`.
  Field& operator=(Field&&) = delete;

  Location location() const;
  /// The number of cells or faces.
  std::size_t size() const;
  int components() const { return parts_.empty() ? 1 : static_cast<int>(parts_.size()); }
  /// One component, as a scalar field.
  Field& operator[](int component) { return const_cast<Field&>(std::as_const(*this)[component]); }
  const Field& operator[](int component) const;

  /// Evaluates on the device. A scalar goes to every component. In a formula, u is the old value.
  void fill(const Coefficient& value, double time = 0);

  /// Host values are in the mesh's order, with the components of a cell or face side by side.
  void upload(std::span<const T> values);
  std::vector<T> to_host() const;

  /// A scalar field's values, for axpy, dot and the like. Cells are in the mesh's locality_order().
  DeviceBuffer<T>& buffer() { return const_cast<DeviceBuffer<T>&>(std::as_const(*this).buffer()); }
  const DeviceBuffer<T>& buffer() const;

 private:
  friend struct detail::FvAccess;
  friend class Coefficient;
  Field() = default;
  std::shared_ptr<detail::FieldBase> data_;  // of a scalar field
  std::vector<Field> parts_;                 // of any other
};

/// A mesh's geometry and matrix pattern on a backend. Immutable; copies share it, and whatever is
/// made on it keeps it alive. Assembly and operators are queued on stream 0.
template <Real T>
class Domain {
 public:
  /// Throws InvalidMesh for a curved shell, or a patch whose coupling it cannot follow.
  Domain(const Backend& backend, const Mesh& mesh);
  // No move: a handle is never empty.
  Domain(const Domain&) = default;
  Domain& operator=(const Domain&) = default;

  const Backend& backend() const;
  const Mesh& mesh() const;

  /// A field with as many components as `value`.
  Field<T> field(const Coefficient& value = 0, Location location = Location::cells) const;
  Field<T> zeros(int components, Location location = Location::cells) const;

 private:
  friend struct detail::FvAccess;
  explicit Domain(std::shared_ptr<const detail::DomainState<T>> state) : state_(std::move(state)) {}
  std::shared_ptr<const detail::DomainState<T>> state_;
};

// A flux is a scalar face field: the flow through each face, out of its owner. A vector field has
// three components, or two if z is not wanted. Outputs come last.

/// Linear interpolation of each component. Boundary faces get their cell's value.
template <Real T>
void interpolate(const Field<T>& cells, Field<T>& faces);

/// velocity . area. A velocity in cells is interpolated. Symmetry, wedge and empty faces get zero.
template <Real T>
void face_flux(const Coefficient& velocity, Field<T>& flux, double time = 0);

/// The net flow out of each cell, per volume.
template <Real T>
void divergence(const Field<T>& flux, Field<T>& cells);

/// The vector in each cell that carries these flows; exact where it is uniform.
template <Real T>
void reconstruct(const Field<T>& flux, Field<T>& vectors);

}  // namespace fvaccel::fv
