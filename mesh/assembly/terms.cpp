// Coefficients, terms and boundary conditions, as descriptions that belong to no domain yet.
#include <fmt/core.h>

#include "mesh/assembly/domain.hpp"
#include "mesh/assembly/formula.hpp"

namespace fvaccel::fv {
namespace {

using detail::FvAccess;
using detail::Piecewise;
using Kind = detail::Term::Kind;
using Part = detail::ConditionPart::Kind;

Coefficient join_scalars(std::initializer_list<const Coefficient*> scalars) {
  std::vector<Piecewise> components;
  for (const Coefficient* scalar : scalars) {
    const auto& own = FvAccess::components(*scalar);
    if (own.size() != 1)
      throw InvalidArgument("a component of a vector or tensor must be a scalar");
    components.push_back(own[0]);
  }
  return FvAccess::make_coefficient(std::move(components));
}

}  // namespace

Coefficient Coefficient::parse(std::string_view formula) {
  auto parsed = std::make_shared<const detail::Formula>(formula);
  if (!parsed->uses_position && !parsed->uses_time && !parsed->uses_u) return (*parsed)({}, 0);
  return FvAccess::make_coefficient({{{.formula = std::move(parsed)}}});
}

Coefficient Coefficient::in(const std::string& region, const Coefficient& value) const {
  const std::size_t own = components_.size(), other = value.components_.size();
  if (own == 1 && other == 6) return tensor(*this, *this, *this, 0, 0, 0).in(region, value);
  if (own == 6 && other == 1) return in(region, tensor(value, value, value, 0, 0, 0));
  if (own != other) throw LengthMismatch("the components in '" + region + "'", own, other);
  if (region.empty()) throw InvalidArgument("a region's name cannot be empty");
  Coefficient result = *this;
  for (std::size_t c = 0; c < own; ++c) {
    if (value.components_[c].size() != 1) {
      throw InvalidArgument(fmt::format("the value in '{}' is itself given in parts", region));
    }
    result.components_[c].emplace_back(value.components_[c][0]).where = region;
  }
  return result;
}

Coefficient vector(const Coefficient& x, const Coefficient& y, const Coefficient& z) {
  return join_scalars({&x, &y, &z});
}

Coefficient tensor(const Coefficient& xx, const Coefficient& yy, const Coefficient& zz,
                   const Coefficient& xy, const Coefficient& yz, const Coefficient& xz) {
  return join_scalars({&xx, &yy, &zz, &xy, &yz, &xz});
}

Terms Terms::operator-() const {
  Terms result = *this;
  for (detail::Term& term : result.terms_) term.sign = -term.sign;
  return result;
}

Terms operator+(Terms left, const Terms& right) {
  left.terms_.insert(left.terms_.end(), right.terms_.begin(), right.terms_.end());
  return left;
}

Terms ddt(const Coefficient& capacity, TimeScheme scheme) {
  return FvAccess::make_terms({.kind = Kind::ddt, .coefficient = capacity, .time_scheme = scheme});
}

Terms convection(const Coefficient& velocity, ConvectionScheme scheme,
                 std::optional<double> blend) {
  const bool blends = scheme == ConvectionScheme::blended;
  if (blend && !blends) throw InvalidArgument("only the blended scheme takes a blend");
  if (blend && !(*blend >= 0 && *blend <= 1)) {
    throw InvalidArgument(fmt::format("the blend must lie between 0 and 1, but is {}", *blend));
  }
  return FvAccess::make_terms({.kind = Kind::convection,
                               .coefficient = velocity,
                               .scheme = scheme,
                               .blend = blend.value_or(blends ? 0.75 : 1)});
}

Terms laplacian(const Coefficient& diffusivity) {
  return FvAccess::make_terms({Kind::laplacian, diffusivity});
}

Terms reaction(const Coefficient& rate) { return FvAccess::make_terms({Kind::reaction, rate}); }

Terms source(const Coefficient& per_volume) {
  return FvAccess::make_terms({Kind::source, per_volume});
}

Terms face_source(const std::string& patch, const Coefficient& per_area) {
  return FvAccess::make_terms({.kind = Kind::face_source, .coefficient = per_area, .patch = patch});
}

Condition operator+(Condition left, const Condition& right) {
  for (const auto& part : right.parts_) {
    for (const auto& earlier : left.parts_) {
      if (part.kind == Part::value || earlier.kind == Part::value) {
        throw InvalidArgument("a fixed value cannot be combined with another boundary condition");
      }
      if (part.kind == earlier.kind) {
        throw InvalidArgument("two boundary conditions of the same kind cannot be combined");
      }
    }
  }
  left.parts_.insert(left.parts_.end(), right.parts_.begin(), right.parts_.end());
  left.absolute_zero_ += right.absolute_zero_;
  return left;
}

Condition fixed_value(const Coefficient& value) {
  return FvAccess::make_condition({{Part::value, value}});
}

Condition fixed_flux(const Coefficient& per_area) {
  return FvAccess::make_condition({{Part::flux, per_area}});
}

Condition total_flow(const Coefficient& flow) {
  return FvAccess::make_condition({{Part::total_flow, flow}});
}

Condition robin(const Coefficient& h, const Coefficient& ambient) {
  return FvAccess::make_condition({{Part::h, h}, {Part::ambient, ambient}});
}

Condition radiation(const Coefficient& emissivity, const Coefficient& surroundings,
                    double absolute_zero) {
  return FvAccess::make_condition(
      {{Part::emissivity, emissivity}, {Part::surroundings, surroundings}}, absolute_zero);
}

}  // namespace fvaccel::fv
