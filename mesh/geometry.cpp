// Volumes, areas and centroids. Sums use differences from a nearby point and thresholds are
// relative, so neither the unit of length nor the distance from the origin matters.
#include <fmt/format.h>

#include "mesh/mesh_data.hpp"
#include "mesh/vec3.hpp"

namespace fvaccel::detail {
namespace {

/// A cell is flat if its volume is below this fraction of the terms that were summed for it.
constexpr double flat_fraction = 1e-13;
/// A cell is open if its area vectors sum to more than this fraction of its surface.
constexpr double open_fraction = 1e-5;

constexpr const char* folded =
    "overlaps a neighbour: they lie on the same side of their face, so the mesh is tangled or "
    "holds the cell twice";

Vec3 node_mean(const MeshCore& core, std::span<const Index> nodes) {
  const Vec3& origin = core.points[nodes[0]];
  Vec3 sum{};
  for (const Index node : nodes) sum += core.points[node] - origin;
  return origin + sum / static_cast<double>(nodes.size());
}

struct Polygon {
  Vec3 area, centroid;
  double scale;  ///< the size of the terms of `area`
};

/// From a fan of triangles about the mean of the nodes.
Polygon measure_polygon(const MeshCore& core, std::span<const Index> nodes) {
  const Vec3 mean = node_mean(core, nodes);
  if (nodes.size() == 3) {
    const Vec3 a = core.points[nodes[1]] - core.points[nodes[0]];
    const Vec3 b = core.points[nodes[2]] - core.points[nodes[0]];
    return {0.5 * cross(a, b), mean, dot(a, a) + dot(b, b)};
  }
  const auto for_each_triangle = [&](auto visit) {
    Vec3 a = core.points[nodes.back()] - mean;
    for (const Index node : nodes) {
      const Vec3 b = core.points[node] - mean;
      visit(0.5 * cross(a, b), a + b);
      a = b;
    }
  };
  Polygon polygon{.centroid = mean};
  for_each_triangle([&](const Vec3& area, const Vec3& corners) {
    polygon.area += area;
    polygon.scale += dot(corners, corners);
  });
  // Signed weights keep the centroid right where the polygon is concave.
  Vec3 moment{};
  for_each_triangle(
      [&](const Vec3& area, const Vec3& corners) { moment += dot(area, polygon.area) * corners; });
  const double weight = 3 * dot(polygon.area, polygon.area);
  if (weight > 0) polygon.centroid += moment / weight;
  return polygon;
}

/// Each measure_* returns what is wrong with the cell, or null.
const char* measure_solid(MeshCore& core, Index cell, FaceAnchor anchor) {
  core.prefetch_faces_after(cell);
  const auto faces = core.cell_faces[cell];
  const Vec3& origin = core.face_centroids[faces[0]];
  Vec3 apex{};
  for (const Index face : faces) apex += core.face_centroids[face] - origin;
  apex = origin + apex / static_cast<double>(faces.size());

  // Triangles are flat, and only a tetrahedron has four faces.
  const bool use_mean = anchor == FaceAnchor::node_mean && faces.size() > 4;
  double volume = 0, scale = 0, surface = 0;
  Vec3 moment{}, gap{};
  for (const Index face : faces) {
    const Vec3 area = core.sign(face, cell) * core.face_areas[face];
    const Vec3 arm = core.face_centroids[face] - apex;
    const double pyramid =
        dot(area, use_mean ? node_mean(core, core.face_nodes[face]) - apex : arm) / 3;
    volume += pyramid;
    moment += 0.75 * pyramid * arm;
    gap += area;
    surface += length(area);
    scale += length(area) * length(arm);
  }
  core.volumes[cell] = volume;
  core.centroids[cell] = apex + moment / volume;
  if (!std::isfinite(scale)) return "is too large to measure";
  if (length(gap) > open_fraction * surface) {
    // An element's own faces close it, so a neighbour must have turned one of them round.
    return anchor == FaceAnchor::node_mean
               ? folded
               : "is not closed: a face is missing, or does not point out of its owner";
  }
  if (volume < -flat_fraction * scale) return "is inside out: faces must point out of their owner";
  return volume > flat_fraction * scale ? nullptr : "has no volume";
}

/// In 1D and 2D a face's direction comes from its cell. The neighbour's view is kept for a check.
Vec3& area_seen_from(MeshCore& core, Index face, Index cell, LargeArray<Vec3>& from_neighbour) {
  return core.owner[face] == cell ? core.face_areas[face] : from_neighbour[face];
}

const char* measure_surface(MeshCore& core, Index cell, std::vector<Index>& loop,
                            LargeArray<Vec3>& from_neighbour) {
  if (!polygon_of(core.face_nodes, core.cell_faces[cell], loop)) {
    return "is not closed: its faces do not form one loop";
  }
  const Polygon polygon = measure_polygon(core, loop);
  const double area = core.volumes[cell] = length(polygon.area);
  core.centroids[cell] = polygon.centroid;
  if (!std::isfinite(area)) return "is too large to measure";
  if (!(area > flat_fraction * polygon.scale)) return "has no area";
  for (const Index face : core.cell_faces[cell]) {
    const auto ends = core.face_nodes[face];
    const std::size_t start = std::find(loop.begin(), loop.end(), ends[0]) - loop.begin();
    const double turn = loop[(start + 1) % loop.size()] == ends[1] ? 1 : -1;
    area_seen_from(core, face, cell, from_neighbour) =
        turn * cross(core.points[ends[1]] - core.points[ends[0]], polygon.area / area);
  }
  return nullptr;
}

const char* measure_line(MeshCore& core, Index cell, LargeArray<Vec3>& from_neighbour) {
  const auto ends = core.cell_faces[cell];
  const Vec3 along = core.face_centroids[ends[1]] - core.face_centroids[ends[0]];
  const double size = core.volumes[cell] = length(along);
  core.centroids[cell] = core.face_centroids[ends[0]] + 0.5 * along;
  area_seen_from(core, ends[0], cell, from_neighbour) = along / -size;
  area_seen_from(core, ends[1], cell, from_neighbour) = along / size;
  if (!std::isfinite(size)) return "is too large to measure";
  return size > 0 ? nullptr : "has no length";
}

/// Kahan's sum, so that millions of cells lose no digits.
double accurate_sum(std::span<const double> terms) {
  double sum = 0, lost = 0;
  for (const double term : terms) {
    const double corrected = term - lost, next = sum + corrected;
    lost = (next - sum) - corrected;
    sum = next;
  }
  return sum;
}

}  // namespace

bool polygon_of(const IndexLists& face_nodes, std::span<const Index> faces,
                std::vector<Index>& loop) {
  loop.assign(1, face_nodes[faces[0]][0]);
  Index last = faces[0], node = face_nodes[last][1];
  while (node != loop[0] && loop.size() < faces.size()) {
    loop.push_back(node);
    const auto next = std::find_if(faces.begin(), faces.end(), [&](Index face) {
      return face != last && (face_nodes[face][0] == node || face_nodes[face][1] == node);
    });
    if (next == faces.end()) return false;
    last = *next;
    node = face_nodes[last][face_nodes[last][0] == node];
  }
  return node == loop[0] && loop.size() == faces.size();
}

void compute_geometry(MeshCore& core, FaceAnchor anchor) {
  core.face_areas.resize(core.faces());
  core.face_centroids.resize(core.faces());
  parallel_for(core.faces(), [&](Index face) {
    if (core.faces() - face > lookahead) {
      for (const Index node : core.face_nodes[face + lookahead]) prefetch(core.points[node]);
    }
    if (core.dimension == 3) {
      const Polygon polygon = measure_polygon(core, core.face_nodes[face]);
      core.face_areas[face] = polygon.area;
      core.face_centroids[face] = polygon.centroid;
    } else {
      core.face_centroids[face] = node_mean(core, core.face_nodes[face]);
    }
  });

  const auto fail = [&](Index cell, const char* complaint) {
    const Vec3& place = core.face_centroids[core.cell_faces[cell][0]];
    core.fail(cell, fmt::format("near {} {}", to_text(place), complaint));
  };
  core.volumes.resize(core.cells());
  core.centroids.resize(core.cells());
  LargeArray<Vec3> from_neighbour(core.dimension < 3 ? core.internal_faces() : 0);
  parallel_for(core.cells(), [&, loop = std::vector<Index>()](Index cell) mutable {
    const char* complaint = core.dimension == 3 ? measure_solid(core, cell, anchor)
                            : core.dimension == 2
                                ? measure_surface(core, cell, loop, from_neighbour)
                                : measure_line(core, cell, from_neighbour);
    if (complaint) fail(cell, complaint);
  });
  parallel_for(std::ssize(from_neighbour), [&](Index face) {
    if (dot(unit(core.face_areas[face]), unit(from_neighbour[face])) > 1 - 1e-9)
      fail(core.neighbour[face], folded);
  });
  core.total_volume = accurate_sum(core.volumes);
}

std::vector<Vec3> find_solved_directions(const MeshCore& core, std::span<const PatchKind> kinds) {
  std::vector<Vec3> axes{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  const bool has_empty = std::find(kinds.begin(), kinds.end(), PatchKind::empty) != kinds.end();
  if (core.dimension == 3 && !has_empty) return axes;

  // A field varies in the directions in which faces let something through. Normals may stray from
  // those by this many radians, since text files round their coordinates.
  constexpr double stray = 1e-2;
  std::vector<Vec3> spanned;
  while (spanned.size() < 3) {
    const double least = !has_empty && std::ssize(spanned) < core.dimension ? 0 : stray * stray;
    Vec3 largest{};
    for (Index face = 0; face < core.faces(); ++face) {
      if (kinds[face] == PatchKind::empty) continue;
      const Vec3 &area = core.face_areas[face], rest = without(area, spanned);
      if (dot(rest, rest) > std::max(least * dot(area, area), dot(largest, largest)))
        largest = rest;
    }
    if (largest == Vec3{}) break;
    spanned.push_back(unit(without(largest, spanned)));
  }
  if (spanned.size() == 3) return axes;

  // The same space again, with the coordinate axes as its basis where they lie in it.
  std::vector<Vec3> basis;
  for (const Vec3& axis : axes) {
    Vec3 direction = without(axis - without(axis, spanned), basis);
    for (double& component : direction) component = std::abs(component) < 1e-14 ? 0 : component;
    if (length(direction) > 0.5) basis.push_back(unit(direction));
  }
  return basis;
}

}  // namespace fvaccel::detail
