// Reads an OpenFOAM polyMesh folder.
#include <fmt/format.h>

#include <numeric>

#include "fvaccel/error.hpp"
#include "mesh/io/foam_file.hpp"
#include "mesh/io/readers.hpp"

namespace fvaccel::detail {
namespace {

namespace fs = std::filesystem;

fs::path find_mesh_folder(const fs::path& given) {
  for (const fs::path& folder : {given / "constant" / "polyMesh", given / "polyMesh", given}) {
    for (const char* name : {"points", "faces", "owner"}) {
      if (!FoamFile::locate(folder / name).empty()) return folder;
    }
  }
  throw FileError(
      given, 0,
      "holds no OpenFOAM mesh, neither itself nor in constant/polyMesh; give the folder "
      "that has the files points, faces and owner");
}

/// Any type that is not known to be harmless may be coupled to something.
PatchKind kind_of(std::string_view type, bool has_partner) {
  if (type == "patch" || type == "wall") return PatchKind::plain;
  if (type == "empty") return PatchKind::empty;
  if (type == "symmetry" || type == "symmetryPlane") return PatchKind::symmetry;
  if (type == "wedge") return PatchKind::wedge;
  if (type == "processor") return PatchKind::processor;
  if ((type == "cyclic" || type == "cyclicSlip") && has_partner) return PatchKind::periodic;
  return PatchKind::unsupported;
}

/// The patches must follow one another from the first boundary face to the last.
std::vector<Patch> read_patches(FoamFile& file, std::int64_t first_face, std::int64_t faces) {
  std::vector<Patch> patches;
  std::int64_t next_face = first_face;
  file.named_list("patches", [&](const std::string& name) {
    const FoamFile::Dictionary entries = file.dictionary();
    const auto text = [&](const char* keyword) -> const std::string& {
      const auto found = entries.find(keyword);
      if (found == entries.end()) file.fail(fmt::format("patch '{}' has no {}", name, keyword));
      return found->second;
    };
    const auto number = [&](const char* keyword) {
      const std::string& digits = text(keyword);
      Index value = -1;
      const char* end = digits.data() + digits.size();
      if (std::from_chars(digits.data(), end, value).ptr != end || value < 0) {
        file.fail(fmt::format("patch '{}' has {} for {}", name, excerpt(digits), keyword));
      }
      return value;
    };
    Patch& patch = patches.emplace_back(Patch{.name = name, .type = text("type")});
    patch.kind = kind_of(patch.type, entries.contains("neighbourPatch"));
    if (patch.kind == PatchKind::periodic) patch.partner = text("neighbourPatch");
    if (patch.kind == PatchKind::processor) {
      patch.rank = number("myProcNo");
      patch.neighbour_rank = number("neighbProcNo");
    }
    const Index count = number("nFaces"), start = number("startFace");
    if (count > 0 && (start != next_face || count > faces - next_face)) {
      file.fail(fmt::format("patch '{}' has {} faces from {}, but {} remain, from {}", name, count,
                            start, faces - next_face, next_face));
    }
    patch.faces.resize(count);
    std::iota(patch.faces.begin(), patch.faces.end(), start);
    next_face += count;
  });
  if (next_face != faces) {
    file.fail(
        fmt::format("the patches end before face {}, but there are {} faces", next_face, faces));
  }
  return patches;
}

std::vector<Region> read_zones(FoamFile& file) {
  std::vector<Region> regions;
  file.named_list("zones", [&](const std::string& name) {
    std::optional<std::vector<Index>> cells;
    file.dictionary([&](std::string_view keyword) {
      if (keyword == "cellLabels") cells = file.labels(1);
      return keyword == "cellLabels";
    });
    if (!cells) file.fail(fmt::format("zone '{}' has no cellLabels", name));
    regions.push_back({name, std::move(*cells)});
  });
  return regions;
}

}  // namespace

FaceArrays read_polymesh(const fs::path& given) {
  const fs::path folder = find_mesh_folder(given);
  const auto read = [&](const char* name, auto read_content) {
    FoamFile file(folder / name);
    read_content(file);
    file.expect_end();
  };
  FaceArrays arrays;
  read("points", [&](FoamFile& file) { arrays.points = file.points(); });
  read("faces", [&](FoamFile& file) { arrays.face_nodes = file.faces(); });
  const std::size_t faces = std::max(arrays.face_nodes.size(), 0);
  read("owner", [&](FoamFile& file) {
    arrays.owner = file.labels(faces);
    if (arrays.owner.size() != faces) {
      file.fail(fmt::format("lists {} owners for {} faces", arrays.owner.size(), faces));
    }
  });
  read("neighbour", [&](FoamFile& file) {
    auto& cells = arrays.neighbour = file.labels(faces);
    if (cells.size() > faces) {
      file.fail(fmt::format("lists {} neighbours for {} faces", cells.size(), faces));
    }
    // Old versions give boundary faces the neighbour -1.
    while (!cells.empty() && cells.back() == -1) cells.pop_back();
  });
  read("boundary", [&](FoamFile& file) {
    arrays.patches = read_patches(file, std::ssize(arrays.neighbour), std::ssize(arrays.owner));
  });
  if (!FoamFile::locate(folder / "cellZones").empty()) {
    read("cellZones", [&](FoamFile& file) { arrays.regions = read_zones(file); });
  }
  return arrays;
}

}  // namespace fvaccel::detail
