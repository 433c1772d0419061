// A case file, and the equation that it describes. docs/case-files.md has the format.
#pragma once

#include "fvaccel/fv.hpp"

namespace fvaccel::tools {

/// A coefficient as written. A vector or tensor may leave out axes that the mesh does not use.
struct CaseValue {
  fv::Coefficient coefficient;
  std::size_t line = 0;
  int axes = 3;
};

struct CaseMaterial {
  std::string region;  ///< empty for the whole mesh
  std::size_t line = 0;
  std::optional<CaseValue> diffusivity, source, capacity, reaction;
  bool active = true;
};

struct CaseBoundary {
  std::string patch;
  std::size_t line = 0;
  std::optional<fv::Condition> condition;
  std::optional<fv::Coefficient> face_source;
  std::string periodic_partner;
};

struct CaseProbe {
  std::string name;
  std::size_t line = 0;
  Vec3 point{};
  int axes = 3;
};

struct CaseTime {
  double end = 0, step = 0, output_interval = 0;
  fv::TimeScheme scheme = fv::TimeScheme::bdf2;
};

struct Case {
  std::filesystem::path file, mesh;
  double scale = 1;
  CaseMaterial everywhere;
  std::vector<CaseMaterial> regions;
  std::optional<CaseValue> velocity;
  fv::ConvectionScheme convection = fv::ConvectionScheme::van_leer;
  std::optional<double> blend;
  std::vector<CaseBoundary> boundaries;
  std::optional<CaseTime> time;
  fv::Coefficient initial = 0;  ///< in a steady case, the guess
  std::optional<fv::Coefficient> exact;
  std::vector<CaseProbe> probes;
  SolverOptions solver{.rtol = 1e-10};
  // A good conductor that is weakly cooled can put that tolerance below rounding.
  fv::OuterOptions outer{.fallback_rtol = 1e-6};
};

// These throw FileError, with the line of the case file where there is one.

Case read_case(const std::filesystem::path& file);

/// The case's mesh, scaled, with its periodic patches coupled.
Mesh read_case_mesh(const Case& setup);

fv::Equation<double> make_equation(const Case& setup, const fv::Domain<double>& domain);

/// Refuses a point, vector or tensor with only `axes` axes if the field varies along another.
void require_axes(const Case& setup, const fv::Domain<double>& domain, int axes, std::size_t line);

}  // namespace fvaccel::tools
