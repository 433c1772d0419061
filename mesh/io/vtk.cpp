// VTK's XML formats. Arrays are in base64, which unlike raw bytes leaves the file valid XML.
#include "fvaccel/vtk.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <bit>
#include <cmath>
#include <set>
#include <utility>

#include "backend/core/files.hpp"
#include "mesh/io/pvtu.hpp"
#include "mesh/io/vtk_cells.hpp"
#include "mesh/parallel.hpp"

namespace fvaccel {
namespace {

namespace fs = std::filesystem;
using detail::OutputFile;

/// Whether the bytes are UTF-8 for characters that XML allows.
bool is_xml_text(std::string_view text) try {
  return std::ranges::all_of(fs::path(text).u32string(), [](char32_t c) {
    return c < ' ' ? c == '\t' || c == '\n' || c == '\r'
                   : (c < 0xd800 || c >= 0xe000) && c != 0xfffe && c != 0xffff;
  });
} catch (const fs::filesystem_error&) {
  return false;
}

/// As the value of an attribute.
std::string escaped(std::string_view name) {
  if (name.empty() || !is_xml_text(name)) {
    throw InvalidArgument(
        fmt::format("{} cannot be a name in a VTK file: it is empty, has a control "
                    "character, or is not UTF-8",
                    detail::excerpt(name)));
  }
  std::string text;
  for (const char c : name) {
    const bool special = std::string_view("&<>\"'\t\n\r").find(c) != std::string_view::npos;
    text += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return text;
}

std::string field_attributes(const CellField& field) {
  // Without the count, meshio gives a scalar field the shape (n,) and not (n, 1).
  return fmt::format(
      R"(type="Float64" Name="{}"{})", escaped(field.name),
      field.components == 1 ? "" : fmt::format(R"( NumberOfComponents="{}")", field.components));
}

void check_fields(const std::vector<CellField>& fields) {
  std::set<std::string> names;
  for (const CellField& field : fields) {
    if (!names.insert(escaped(field.name)).second) {
      throw InvalidArgument(fmt::format("two fields are named '{}'", field.name));
    }
    if (field.components < 1) {
      throw InvalidArgument(
          fmt::format("field '{}' has {} components", field.name, field.components));
    }
  }
}

std::string opening(std::string_view type) {
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<VTKFile type=\"{}\" version=\"1.0\" byte_order=\"{}Endian\" header_type=\"UInt64\">\n",
      type, std::endian::native == std::endian::little ? "Little" : "Big");
}

void write_base64(OutputFile& out, std::string_view bytes) {
  // The encoder ends its text with a null, so each chunk has a string of its own.
  constexpr std::size_t chunk = 3 << 17;
  std::vector<std::string> texts(detail::shares_for(std::ssize(bytes) / 100));
  const int shares = static_cast<int>(texts.size());
  for (; !bytes.empty(); bytes.remove_prefix(std::min(shares * chunk, bytes.size()))) {
    detail::for_each_share(shares, shares, [&](detail::Share share) {
      const auto input = bytes.substr(std::min(share.number * chunk, bytes.size()), chunk);
      std::string& text = texts[share.number];
      text.resize((input.size() + 2) / 3 * 4);
      EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                      reinterpret_cast<const unsigned char*>(input.data()),
                      static_cast<int>(input.size()));
    });
    for (const std::string& text : texts) out.write(text);
  }
}

void write_array(OutputFile& out, std::string_view attributes, std::span<const std::byte> data) {
  const std::string_view bytes(reinterpret_cast<const char*>(data.data()), data.size());
  const std::uint64_t size = bytes.size();
  out.write(fmt::format("<DataArray {} format=\"binary\">\n", attributes));
  // The length and the data are one stream; with the first byte, the length needs no padding.
  write_base64(
      out, std::string(reinterpret_cast<const char*>(&size), sizeof size) += bytes.substr(0, 1));
  write_base64(out, bytes.substr(1));
  out.write("\n</DataArray>\n");
}

constexpr std::string_view point_attributes = R"(type="Float64" NumberOfComponents="3")";

void write_text(const fs::path& file, std::string_view text) {
  OutputFile out(file);
  out.write(text);
  out.commit();
}

void write_grid(const fs::path& file, const Mesh& mesh, const detail::VtkCells& cells,
                const std::vector<CellField>& fields) {
  check_fields(fields);
  for (const CellField& field : fields) {
    const std::size_t expected = static_cast<std::size_t>(mesh.cell_count()) * field.components;
    if (field.values.size() != expected) {
      throw LengthMismatch(fmt::format("field '{}'", field.name), expected, field.values.size());
    }
  }
  OutputFile out(file);
  const auto array = [&](std::string_view attributes, const auto& values) {
    write_array(out, attributes, std::as_bytes(std::span(values)));
  };
  out.write(opening("UnstructuredGrid"));
  out.write(fmt::format(
      "<UnstructuredGrid>\n<Piece NumberOfPoints=\"{}\" NumberOfCells=\"{}\">\n<Points>\n",
      mesh.points().size(), mesh.cell_count()));
  array(point_attributes, mesh.points());
  out.write("</Points>\n<Cells>\n");
  array(R"(type="Int32" Name="connectivity")", cells.nodes.indices);
  array(R"(type="Int32" Name="offsets")", std::span(cells.nodes.offsets).subspan(1));
  array(R"(type="UInt8" Name="types")", cells.types);
  if (!cells.faces.empty()) {
    array(R"(type="Int32" Name="faces")", cells.faces);
    array(R"(type="Int64" Name="faceoffsets")", cells.face_ends);
  }
  out.write("</Cells>\n<CellData>\n");
  for (const CellField& field : fields) array(field_attributes(field), field.values);
  out.write("</CellData>\n</Piece>\n</UnstructuredGrid>\n</VTKFile>\n");
  out.commit();
}

}  // namespace

void write_vtu(const fs::path& file, const Mesh& mesh, const std::vector<CellField>& fields) {
  write_grid(file, mesh, detail::list_vtk_cells(mesh), fields);
}

void detail::write_pvtu(const fs::path& file, const std::vector<fs::path>& pieces,
                        const std::vector<CellField>& fields) {
  check_fields(fields);
  std::string text = opening("PUnstructuredGrid");
  text += fmt::format(
      "<PUnstructuredGrid GhostLevel=\"0\">\n<PPoints>\n<PDataArray "
      "{}/>\n</PPoints>\n<PCellData>\n",
      point_attributes);
  for (const CellField& field : fields)
    text += fmt::format("<PDataArray {}/>\n", field_attributes(field));
  text += "</PCellData>\n";
  std::error_code error;
  const fs::path folder = fs::absolute(file, error).parent_path();
  for (const fs::path& piece : pieces) {
    const fs::path source = fs::proximate(fs::absolute(piece, error), folder, error);
    text += fmt::format("<Piece Source=\"{}\"/>\n", escaped(source.string()));
  }
  write_text(file, text + "</PUnstructuredGrid>\n</VTKFile>\n");
}

TimeSeries::TimeSeries(fs::path pvd_file, const Mesh& mesh)
    : file_(std::move(pvd_file)), mesh_(mesh) {
  if (file_.extension() != ".pvd") {
    throw InvalidArgument(fmt::format("a time series needs a .pvd file, not '{}'", file_.string()));
  }
}

void TimeSeries::write(double time, const std::vector<CellField>& fields) {
  if (!std::isfinite(time) || (!times_.empty() && time <= times_.back())) {
    throw InvalidArgument(fmt::format(
        "the times of a series must be finite and increase; step {} has {}", times_.size(), time));
  }
  const auto name = [&](std::size_t step) {
    return fmt::format("{}_{:06}.vtu", file_.stem().string(), step);
  };
  std::string text = opening("Collection") + "<Collection>\n";
  for (std::size_t step = 0; step <= times_.size(); ++step) {
    text += fmt::format("<DataSet timestep=\"{}\" file=\"{}\"/>\n",
                        step < times_.size() ? times_[step] : time, escaped(name(step)));
  }
  if (!cells_) cells_ = std::make_shared<const detail::VtkCells>(detail::list_vtk_cells(mesh_));
  write_grid(file_.parent_path() / name(times_.size()), mesh_, *cells_, fields);
  write_text(file_, text + "</Collection>\n</VTKFile>\n");
  times_.push_back(time);
}

}  // namespace fvaccel
