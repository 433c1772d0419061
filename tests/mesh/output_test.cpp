// VTK files, and the file helpers under them.
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdlib>

#include "backend/core/files.hpp"
#include "fvaccel/vtk.hpp"
#include "mesh/io/pvtu.hpp"
#include "tests/mesh/fixtures.hpp"

namespace fvaccel::test {
namespace {

namespace fs = std::filesystem;

std::ptrdiff_t count_files(const ScratchFolder& folder) {
  return std::distance(fs::directory_iterator(folder.path()), {});
}

TEST(Vtu, MeshioReadsEveryShapeBack) {
  std::string python;
  for (const std::string candidate : {"/usr/bin/python3", "python3"}) {
    if (python.empty() && std::system((candidate + " -c 'import meshio' 2>/dev/null").c_str()) == 0)
      python = candidate;
  }
  if (python.empty()) GTEST_SKIP() << "no Python with meshio was found";

  const auto read_back = [&](const Mesh& mesh) {
    const std::vector volumes(mesh.cell_volumes().begin(), mesh.cell_volumes().end());
    std::vector<double> pairs;
    for (int cell = 0; cell < mesh.cell_count(); ++cell)
      pairs.insert(pairs.end(), {1.0 * cell, -0.5});
    const ScratchFolder folder;
    write_vtu(folder.path() / "a.vtu", mesh, {{"<T> & \"é\"", volumes}, {"pair", pairs, 2}});
    const std::string command = "cd '" + folder.path().string() + "' && " + python + " '" +
                                source_path("tests/mesh/read_back.py").string() + "' a.vtu >out";
    EXPECT_EQ(std::system(command.c_str()), 0);
    return replaced(read_text(folder.path() / "out"), "<T> & \"é\"|pair\n", "");
  };
  EXPECT_EQ(read_back(Mesh(four_solids())),
            "hexahedron 1 1 0 -0.5\npyramid 0.166667 0.166667 1 -0.5\nwedge 0.5 0.5 2 -0.5\n"
            "tetra 0.0416667 0.0416667 3 -0.5\n");
  EXPECT_EQ(read_back(Mesh(l_shaped_prism())), "polyhedron12 3 3 0 -0.5\n");
  EXPECT_EQ(read_back(make_box_mesh({{0, 1, 3}})), "line 1 1 0 -0.5\nline 2 2 1 -0.5\n");
  ElementArrays flat = unit_square(2);
  flat.cell_nodes = lists({{0, 1, 4, 3}, {3, 4, 6}, {1, 2, 5, 8, 7, 4}});
  EXPECT_EQ(read_back(Mesh(flat)),
            "quad 0.25 0.25 0 -0.5\ntriangle 0.125 0.125 1 -0.5\npolygon 0.5 0.5 2 -0.5\n");
}

TEST(Vtu, BadFieldsLeaveTheOldFile) {
  const ScratchFolder folder;
  const fs::path file = folder.write("a.vtu", "old");
  const Mesh mesh = make_box_mesh({{0, 1, 2}});
  const std::vector values{1.0, 2.0};
  EXPECT_THROW(write_vtu(file, mesh, {{"T", values, 2}}), LengthMismatch);
  EXPECT_THROW(write_vtu(file, mesh, {{"T", values}, {"T", values}}), InvalidArgument);
  for (const char* name : {"", "bell\a", "latin \xe9", "overlong \xc0\x8a", "\xed\xa0\x80"}) {
    EXPECT_THROW(write_vtu(file, mesh, {{name, values}}), InvalidArgument);
  }
  EXPECT_EQ(read_text(file), "old");
  EXPECT_EQ(count_files(folder), 1);
}

TEST(Vtu, SeriesAndPartitionsNameTheirFiles) {
  const ScratchFolder folder;
  const Mesh mesh = make_box_mesh({{0, 1}});
  TimeSeries series(folder.path() / "R&D.pvd", mesh);
  series.write(0, {});
  series.write(1e-14, {});
  EXPECT_THROW(series.write(1e-14, {}), InvalidArgument);
  EXPECT_CONTAINS(read_text(folder.path() / "R&D.pvd"),
                  R"(timestep="1e-14" file="R&#38;D_000001.vtu")");
  EXPECT_TRUE(fs::exists(folder.path() / "R&D_000001.vtu"));
  EXPECT_EQ(count_files(folder), 3);

  detail::write_pvtu(folder.path() / "all.pvtu", {folder.path() / "parts/0.vtu"}, {{"U", {}, 3}});
  EXPECT_CONTAINS(read_text(folder.path() / "all.pvtu"), R"(<Piece Source="parts/0.vtu"/>)");
  EXPECT_CONTAINS(read_text(folder.path() / "all.pvtu"), R"(Name="U" NumberOfComponents="3")");
}

TEST(OutputFile, AppearsWholeOrNotAtAll) {
  const ScratchFolder folder;
  const fs::path file = folder.write("result", "old"), link = folder.path() / "link";
  fs::create_symlink("result", link);
  fs::permissions(file, fs::perms::owner_all);
  detail::OutputFile(link).write("abandoned");
  EXPECT_EQ(count_files(folder), 2);
  detail::OutputFile out(link);
  out.write("new");
  EXPECT_EQ(read_text(file), "old");
  out.commit();
  EXPECT_EQ(read_text(file), "new");
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_all);
  EXPECT_CONTAINS(
      message_of<FileError>([&] { detail::OutputFile(folder.path() / "no/file").commit(); }),
      "no/file: cannot write");
}

TEST(OutputFile, SharesAnOpenDescriptor) {
  const ScratchFolder folder;
  const fs::path log = folder.write("log", "");
  const int descriptor = open(log.c_str(), O_WRONLY);
  EXPECT_EQ(write(descriptor, "1", 1), 1);
  detail::OutputFile out("/dev/fd/" + std::to_string(descriptor));
  out.write("2");
  out.commit();
  EXPECT_EQ(write(descriptor, "3", 1), 1);
  close(descriptor);
  EXPECT_EQ(read_text(log), "123");
}

TEST(ReadFile, RefusesUnboundedExpansion) {
  const ScratchFolder folder;
  const std::string zeros(1 << 20, '\0');
  const fs::path path = folder.path() / "zeros.gz";
  gzFile file = gzopen(path.c_str(), "wb");
  gzwrite(file, zeros.data(), zeros.size());
  gzclose(file);
  EXPECT_EQ(detail::read_file(path), zeros);
  const std::string member = read_text(path);
  std::string members;
  for (int i = 0; i < 4096; ++i) members += member;
  EXPECT_CONTAINS(
      message_of<FileError>([&] { detail::read_file(folder.write("4GiB.gz", members)); }),
      "over 256 MiB");
}

}  // namespace
}  // namespace fvaccel::test
