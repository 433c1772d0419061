// Checks a case against its mesh, and turns it into an equation.
#include <fmt/core.h>

#include <algorithm>

#include "mesh/assembly/domain.hpp"
#include "tools/case.hpp"

namespace fvaccel::tools {
namespace {

/// Puts the case file and a line in front of a complaint about a name or a value.
template <class Action>
auto at_line(const Case& setup, std::size_t line, Action action) {
  try {
    return action();
  } catch (const InvalidArgument& error) {
    throw FileError(setup.file.string(), line, error.what());
  }
}

/// One property over the whole mesh. Cells that get none take `fallback`, or else are an error.
fv::Coefficient gather(const Case& setup, const fv::Domain<double>& domain, const char* key,
                       std::optional<CaseValue> CaseMaterial::*property,
                       std::optional<double> fallback) {
  const Mesh& mesh = domain.mesh();
  const std::optional<CaseValue>& base = setup.everywhere.*property;
  if (base) require_axes(setup, domain, base->axes, base->line);
  fv::Coefficient whole = base ? base->coefficient : fallback.value_or(0);
  if (setup.regions.empty() && (base || fallback)) return whole;

  std::vector<const CaseMaterial*> given_by(mesh.cell_count());
  for (const CaseMaterial& material : setup.regions) {
    const std::optional<CaseValue>& value = material.*property;
    if (!value) continue;
    require_axes(setup, domain, value->axes, value->line);
    whole = whole.in(material.region, value->coefficient);
    for (const Index cell : mesh.region(material.region).cells) {
      if (const CaseMaterial* other = std::exchange(given_by[cell], &material)) {
        throw FileError(setup.file.string(), value->line,
                        fmt::format("regions '{}' and '{}' share cell {}, and both set its {}",
                                    other->region, material.region, cell, key));
      }
    }
  }
  if (base || fallback) return whole;
  for (const CaseMaterial& material : setup.regions) {
    if (material.active) continue;
    for (const Index cell : mesh.region(material.region).cells) given_by[cell] = &material;
  }
  if (const auto missing = std::ranges::count(given_by, nullptr)) {
    throw FileError(setup.file.string(), setup.everywhere.line,
                    fmt::format("equation: '{}' is missing, and {} cells get none from a region",
                                key, missing));
  }
  return whole;
}

}  // namespace

void require_axes(const Case& setup, const fv::Domain<double>& domain, int axes, std::size_t line) {
  const int needed = detail::FvAccess::state(domain)->axes_used();
  if (axes >= needed) return;
  throw FileError(
      setup.file.string(), line,
      fmt::format("expected {} components, found {}: the field varies along {} on this mesh",
                  needed, axes, "xyz"[needed - 1]));
}

Mesh read_case_mesh(const Case& setup) {
  if (setup.mesh.empty()) {
    throw FileError(setup.file.string(), 0, "'mesh' is missing, and no --mesh was given");
  }
  Mesh mesh = read_mesh(setup.mesh, {.scale = setup.scale});
  for (const CaseBoundary& boundary : setup.boundaries) {
    at_line(setup, boundary.line, [&] {
      const std::string& partner = boundary.periodic_partner;
      if (partner.empty() || mesh.patch(boundary.patch).partner == partner) return;
      mesh = mesh.with_periodic(boundary.patch, partner);
    });
  }
  return mesh;
}

fv::Equation<double> make_equation(const Case& setup, const fv::Domain<double>& domain) {
  fv::EquationOptions options;
  for (const CaseMaterial& material : setup.regions) {
    at_line(setup, material.line, [&] { domain.mesh().region(material.region); });
    if (!material.active) options.active = options.active.value_or(1).in(material.region, 0);
  }

  const auto no_diffusion = setup.velocity ? std::optional(0.0) : std::nullopt;
  fv::Terms terms =
      -fv::laplacian(
          gather(setup, domain, "diffusivity", &CaseMaterial::diffusivity, no_diffusion)) +
          fv::reaction(gather(setup, domain, "reaction", &CaseMaterial::reaction, 0)) ==
      fv::source(gather(setup, domain, "source", &CaseMaterial::source, 0));
  if (setup.time) {
    terms = terms + fv::ddt(gather(setup, domain, "capacity", &CaseMaterial::capacity, 1),
                            setup.time->scheme);
  }
  if (setup.velocity) {
    require_axes(setup, domain, setup.velocity->axes, setup.velocity->line);
    terms = terms + fv::convection(setup.velocity->coefficient, setup.convection, setup.blend);
  }

  std::vector<fv::Boundary> boundaries;
  for (const CaseBoundary& boundary : setup.boundaries) {
    at_line(setup, boundary.line, [&] { domain.mesh().patch(boundary.patch); });
    if (boundary.condition) boundaries.push_back({boundary.patch, *boundary.condition});
    if (boundary.face_source)
      terms = terms - fv::face_source(boundary.patch, *boundary.face_source);
  }
  return at_line(setup, 0, [&] { return fv::Equation(domain, terms, boundaries, options); });
}

}  // namespace fvaccel::tools
