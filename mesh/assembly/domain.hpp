// What a Domain and a Field hold.
#pragma once

#include <mutex>
#include <optional>

#include "backend/core/queue.hpp"
#include "fvaccel/fv/solver.hpp"
#include "mesh/assembly/numbering.hpp"

namespace fvaccel::detail {

/// A gap below this fraction of the distance between centroids is rounding, and is not corrected.
template <class T>
inline constexpr double negligible_gap = sizeof(T) == 4 ? 1e-6 : 1e-8;

/// All that differs when a domain is one rank's cells, plus two layers of ghost cells. Every rank
/// makes the same calls in the same order. The ranks' cells together count as one connected part.
template <class T>
class Ranks {
 public:
  virtual ~Ranks() = default;
  /// By the mesh's cell number.
  virtual bool owns(Index cell) const = 0;
  /// The owned cell, if any, that holds one of the points at which the result is probed.
  virtual std::optional<Index> probe_cell(const Vec3& point) const = 0;
  /// Replaces each value by its sum or maximum over the ranks.
  virtual void combine(std::span<double> sums, std::span<double> maxima) = 0;
  /// Solves `equation.apply(x) = b` in the owned rows, and leaves x current in the ghost cells too.
  virtual SolveReport solve(EquationState<T>& equation, const DeviceBuffer<T>& b,
                            DeviceBuffer<T>& x, const SolverOptions& options) = 0;
};

template <class T>
struct DomainState : Numbering {
  DomainState(const Backend& backend, const Mesh& mesh, std::shared_ptr<Ranks<T>> ranks = {});

  Index cell_count() const { return mesh.cell_count(); }
  const Ordering& ordering(fv::Location location) const {
    return location == fv::Location::cells ? cells : faces;
  }
  /// How many of x, y and z a vector needs, for a field to vary only along them.
  int axes_used() const { return unsolved.zz < 1 - 1e-6 ? 3 : unsolved.yy < 1 - 1e-6 ? 2 : 1; }
  kernels::Grid<T> grid(Queue& queue) const;
  /// Zero in ghost cells.
  kernels::Input<T> counted(Queue& queue) const { return {queue.read(owned), 1}; }
  /// Copied to the device on first use.
  const DeviceBuffer<kernels::Vector>& centroids(fv::Location location) const;
  /// The internal numbers, ascending, of a region's cells or a patch's faces.
  std::vector<Index> sites(fv::Location location, const std::string& name) const;
  /// "cell 7 at (0, 1, 2)", from an internal number.
  std::string describe(fv::Location location, Index site) const;
  /// Gives the second face of each periodic pair the first one's value, times `sign`.
  void mirror_twins(Queue& queue, T sign, DeviceBuffer<T>& values) const;

  template <int Sums, int Maxima>
  void combine(kernels::Totals<Sums, Maxima>& totals) const {
    if (ranks) ranks->combine({totals.values, Sums}, {totals.values + Sums, Maxima});
  }

  Backend backend;
  Mesh mesh;
  std::shared_ptr<Ranks<T>> ranks;  ///< null for a whole mesh
  bool is_orthogonal = true;
  bool is_skewed = false;  ///< whether the line between two centroids can miss their face's
  kernels::Tensor unsolved{};

  DeviceBuffer<Index> slices{backend}, sides{backend}, across{backend};
  DeviceBuffer<Index> owner{backend}, neighbour{backend};
  DeviceBuffer<Index> offsets{backend}, columns{backend}, entry_sides{backend}, parallel{backend};
  DeviceBuffer<T> volume{backend}, near{backend}, far{backend}, owned{backend};
  DeviceBuffer<kernels::StoredVector<T>> area{backend}, to_face{backend}, to_neighbour{backend};
  DeviceBuffer<kernels::Rotation> rotations{backend};

 private:
  void upload_connectivity();
  void upload_geometry();

  mutable std::mutex centroids_mutex_;
  mutable std::optional<DeviceBuffer<kernels::Vector>> centroids_[2];
};

struct FieldBase {
  std::shared_ptr<const void> domain;  ///< a DomainState
  fv::Location location;
};

template <class T>
struct FieldValues : FieldBase {
  std::size_t size;
  DeviceBuffer<T> buffer;

  /// Field::buffer lets a caller move the buffer away, or put another in its place.
  const DeviceBuffer<T>& values() const {
    if (buffer.size() != size) throw LengthMismatch("a field's buffer", size, buffer.size());
    return buffer;
  }
};

/// The way into the public classes.
struct FvAccess {
  template <class T>
  static fv::Domain<T> make_domain(std::shared_ptr<const DomainState<T>> state) {
    return fv::Domain<T>(std::move(state));
  }
  template <class T>
  static const std::shared_ptr<const DomainState<T>>& state(const fv::Domain<T>& domain) {
    return domain.state_;
  }
  template <class T>
  static const std::shared_ptr<EquationState<T>>& state(const fv::Equation<T>& equation) {
    if (!equation.state_) throw InvalidArgument("the equation was moved from");
    return equation.state_;
  }

  template <class T>
  static fv::Field<T> make_field(const fv::Domain<T>& domain, int components,
                                 fv::Location location) {
    fv::Field<T> field;
    if (components == 1) {
      const std::size_t size = domain.state_->ordering(location).order.size();
      field.data_ = std::make_shared<FieldValues<T>>(
          FieldValues<T>{{domain.state_, location}, size, DeviceBuffer<T>(domain.backend(), size)});
    } else {
      for (int c = 0; c < components; ++c) field.parts_.push_back(make_field(domain, 1, location));
    }
    return field;
  }
  template <class T>
  static const FieldBase& data(const fv::Field<T>& field) {
    if (!field[0].data_) throw InvalidArgument("the field was moved from");
    return *field[0].data_;
  }
  template <class T>
  static const DomainState<T>& domain(const fv::Field<T>& field) {
    return *static_cast<const DomainState<T>*>(data(field).domain.get());
  }

  static const std::vector<Piecewise>& components(const fv::Coefficient& c) {
    return c.components_;
  }
  static fv::Coefficient make_coefficient(std::vector<Piecewise> components) {
    fv::Coefficient coefficient;
    coefficient.components_ = std::move(components);
    return coefficient;
  }
  static const std::vector<Term>& terms(const fv::Terms& terms) { return terms.terms_; }
  static fv::Terms make_terms(Term term) {
    fv::Terms terms;
    terms.terms_.push_back(std::move(term));
    return terms;
  }
  static const std::vector<ConditionPart>& parts(const fv::Condition& c) { return c.parts_; }
  static double absolute_zero(const fv::Condition& c) { return c.absolute_zero_; }
  static fv::Condition make_condition(std::vector<ConditionPart> parts, double absolute_zero = 0) {
    fv::Condition condition;
    condition.parts_ = std::move(parts);
    condition.absolute_zero_ = absolute_zero;
    return condition;
  }
};

/// Throws InvalidArgument, naming the field, unless it lies there on that domain.
void require_field(const FieldBase& field, const void* domain, fv::Location location,
                   const std::string& name);

/// The values of a field that must be a scalar one, there on that domain.
template <class T, class F>
auto& scalar_values(const DomainState<T>& domain, F& field, fv::Location location,
                    const char* name) {
  require_field(FvAccess::data(field), &domain, location, name);
  if (field.components() != 1) {
    throw LengthMismatch(std::string("the components of ") + name, 1, field.components());
  }
  return field.buffer();
}

/// Checks a cell field of two or three components, and asks to write it in the next launch.
template <class T>
kernels::VectorOutput<T> vector_output(Queue& queue, const DomainState<T>& domain,
                                       fv::Field<T>& field, const DeviceBuffer<T>& input);

}  // namespace fvaccel::detail
