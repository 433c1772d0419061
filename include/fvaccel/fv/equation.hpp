// The transport equation
//
//     capacity du/dt + div(velocity u) - div(diffusivity grad u) + reaction u = source,
//
// written as ddt(c) + convection(v) - laplacian(k) + reaction(r) == source(s).
#pragma once

#include <optional>

#include "fvaccel/fv/field.hpp"
#include "fvaccel/matrix.hpp"

namespace fvaccel::fv {

enum class TimeScheme { backward_euler, bdf2 };

/// The last three are limited: bounded, and solved by outer iteration.
enum class ConvectionScheme { upwind, central, blended, linear_upwind, minmod, van_leer, superbee };

enum class GradientScheme { least_squares, green_gauss };

}  // namespace fvaccel::fv

namespace fvaccel::detail {

template <class T>
class EquationState;

struct Term {
  enum class Kind { ddt, convection, laplacian, reaction, source, face_source };
  Kind kind;
  fv::Coefficient coefficient;
  double sign = 1;  ///< on the left-hand side
  fv::TimeScheme time_scheme{};
  fv::ConvectionScheme scheme{};
  double blend = 1;
  std::string patch;
};

struct ConditionPart {
  enum class Kind { value, flux, total_flow, h, ambient, emissivity, surroundings };
  Kind kind;
  fv::Coefficient coefficient;
};

}  // namespace fvaccel::detail

namespace fvaccel::fv {

/// A sum of terms. `a == b` is `a - b`. Only reactions and sources may appear more than once.
class Terms {
 public:
  Terms operator-() const;
  friend Terms operator+(Terms left, const Terms& right);
  friend Terms operator-(const Terms& left, const Terms& right) { return left + -right; }
  friend Terms operator==(const Terms& left, const Terms& right) { return left - right; }

 private:
  friend struct detail::FvAccess;
  Terms() = default;
  std::vector<detail::Term> terms_;
};

/// BDF2 starts with one backward Euler step, and allows the step to vary. It remembers the step
/// before, so after a jump in u, call Equation::restart.
Terms ddt(const Coefficient& capacity = 1, TimeScheme scheme = TimeScheme::bdf2);
/// From a vector, or from a scalar face field of fluxes. Only `blended` takes a `blend`: that
/// share, by default 0.75, is central and the rest upwind.
Terms convection(const Coefficient& velocity, ConvectionScheme scheme = ConvectionScheme::van_leer,
                 std::optional<double> blend = {});
/// A scalar or a tensor.
Terms laplacian(const Coefficient& diffusivity = 1);
Terms reaction(const Coefficient& rate);
Terms source(const Coefficient& per_volume);
/// A source on a patch of internal faces, such as a heating foil.
Terms face_source(const std::string& patch, const Coefficient& per_area);

/// A boundary condition. Different kinds add, except to a fixed value. Fluxes are diffusive and
/// count into the domain. Fields are face fields, and in a formula u is the value on the face.
class Condition {
 public:
  friend Condition operator+(Condition left, const Condition& right);

 private:
  friend struct detail::FvAccess;
  Condition() = default;
  std::vector<detail::ConditionPart> parts_;
  double absolute_zero_ = 0;
};

Condition fixed_value(const Coefficient& value);
Condition fixed_flux(const Coefficient& per_area);
/// Spread evenly over the patch's area.
Condition total_flow(const Coefficient& flow);
/// The flux h (ambient - u).
Condition robin(const Coefficient& h, const Coefficient& ambient);
/// Grey radiation in W/m2. For degrees Celsius, give `absolute_zero` as -273.15.
Condition radiation(const Coefficient& emissivity, const Coefficient& surroundings,
                    double absolute_zero = 0);

struct Boundary {
  std::string patch;
  Condition condition;
};

struct EquationOptions {
  /// Cells where this is zero keep their values, and nothing flows through their faces.
  std::optional<Coefficient> active;
};

/// Rates over the whole domain.
struct Balance {
  double boundary = 0;  ///< into the domain
  double source = 0, reaction = 0, storage = 0;
  double gross = 0;  ///< the summed sizes of every face's and cell's share in those four

  /// Zero for a solution.
  double net() const { return boundary + source - reaction - storage; }
};

/// One equation for a scalar cell field. One thread at a time may use it.
template <Real T>
class Equation {
 public:
  /// A boundary with no condition has no diffusive flux. The equation is assembled at once, unless
  /// it has a time derivative or depends on u: then on first use.
  Equation(const Domain<T>& domain, const Terms& terms,
           const std::vector<Boundary>& boundaries = {}, const EquationOptions& options = {});
  Equation(Equation&&) noexcept = default;
  Equation& operator=(Equation&&) noexcept = default;

  /// Takes up new values of the coefficients' fields. Throws InvalidArgument, naming the place, for
  /// a value out of range. An equation that depends on u needs the second form.
  void assemble();
  void assemble(const Field<T>& u);

  /// That of the last step's end; at first 0.
  double time() const;
  /// Sets the time, and forgets the earlier steps. The next use assembles.
  void restart(double time);
  /// Two-point diffusion, upwind convection and the cell terms, in the mesh's locality_order().
  const DeviceCsrMatrix<T>& matrix();

  // After a coefficient's field has changed, assemble before using the operators below.

  /// The part of the left-hand side that is linear in u, integrated over each cell.
  void apply(const Field<T>& u, Field<T>& cells);
  /// The right-hand side less the left, integrated over each cell.
  void residual(const Field<T>& u, Field<T>& cells);
  void gradient(const Field<T>& u, Field<T>& vectors,
                GradientScheme scheme = GradientScheme::least_squares);
  /// Interpolates u to the faces; exact for a linear field. Boundary faces obey their conditions.
  void face_values(const Field<T>& u, Field<T>& faces);
  /// The diffusive and convective flow through each face, out of its owner.
  void face_flows(const Field<T>& u, Field<T>& flux);
  Balance balance(const Field<T>& u);

 private:
  friend struct detail::FvAccess;
  std::shared_ptr<detail::EquationState<T>> state_;
};

}  // namespace fvaccel::fv
