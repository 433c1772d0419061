// Meshes large enough to be read, built and written by several threads.
#include <fmt/format.h>
#include <omp.h>

#include <algorithm>
#include <random>

#include "fvaccel/vtk.hpp"
#include "tests/mesh/fixtures.hpp"

namespace fvaccel::test {
namespace {

constexpr int n = 22;

/// The unit cube as 6 n^3 tetrahedra, shuffled, and half of them mirrored.
ElementArrays shuffled_cube() {
  const auto lines = grid_lines(0, 1, n);
  const Mesh box = make_box_mesh({lines, lines, lines});
  std::vector<std::array<Index, 4>> cells;
  for (Index cube = 0; cube < n * n * n; ++cube) {
    const Index corner = cube % n + (n + 1) * (cube / n % n + (n + 1) * (cube / n / n));
    std::array step{1, n + 1, (n + 1) * (n + 1)};
    do {
      cells.push_back({corner, corner + step[0], corner + step[0] + step[1],
                       corner + step[0] + step[1] + step[2]});
    } while (std::next_permutation(step.begin(), step.end()));
  }
  std::shuffle(cells.begin(), cells.end(), std::mt19937(5));
  ElementArrays arrays{.points = {box.points().begin(), box.points().end()}};
  for (const auto& cell : cells) arrays.cell_nodes.push_back(cell);
  return arrays;
}

/// MSH 4.1. In text, `end_of` gives what follows each node and element.
template <class End>
std::string gmsh_text(const ElementArrays& arrays, bool binary, End end_of) {
  std::string text = fmt::format("$MeshFormat\n4.1 {:d} 8\n", binary);
  const auto put = [&](auto... values) {
    ((text += binary ? std::string(reinterpret_cast<const char*>(&values), sizeof values)
                     : fmt::format("{} ", values)),
     ...);
  };
  const auto end = [&](std::size_t i) { text += binary ? "" : end_of(i); };
  const auto begin = [&](const char* section, std::size_t count, int type) {
    text += section;
    put(std::size_t{1}, count, std::size_t{1}, count, 3, 1, type, count);
    end(0);
  };
  if (binary) put(1);
  begin("\n$EndMeshFormat\n$Nodes\n", arrays.points.size(), 0);
  for (std::size_t i = 0; i < arrays.points.size(); ++i) put(i + 1), end(i);
  for (std::size_t i = 0; const auto& [x, y, z] : arrays.points) put(x, y, z), end(i++);
  begin("\n$EndNodes\n$Elements\n", arrays.cell_nodes.size(), 4);
  for (Index i = 0; i < arrays.cell_nodes.size(); ++i) {
    put(i + std::size_t{1});
    for (const std::size_t node : arrays.cell_nodes[i]) put(node + 1);
    end(i);
  }
  return text + "\n$EndElements\n";
}

const char* new_line(std::size_t /*record*/) { return "\n"; }

class LargeMesh : public testing::Test {
 protected:
  LargeMesh() { omp_set_num_threads(5); }
  ~LargeMesh() override { omp_set_num_threads(usual_threads_); }

  ElementArrays cube = shuffled_cube();

 private:
  int usual_threads_ = omp_get_max_threads();
};

void expect_same(const Mesh& a, const Mesh& b) {
  EXPECT_TRUE(a.cell_faces().indices == b.cell_faces().indices);
  EXPECT_TRUE(a.face_nodes().indices == b.face_nodes().indices);
  EXPECT_TRUE(std::ranges::equal(a.neighbour(), b.neighbour()));
  EXPECT_TRUE(std::ranges::equal(a.cell_centroids(), b.cell_centroids()));
  EXPECT_TRUE(std::ranges::equal(a.locality_order(), b.locality_order()));
}

TEST_F(LargeMesh, IsTheSameOnOneThread) {
  const Mesh mesh(cube);
  EXPECT_EQ(mesh.face_count() - mesh.internal_face_count(), 12 * n * n);
  EXPECT_EQ(mesh.internal_face_count(), 12 * n * n * n - 6 * n * n);
  for (const double volume : mesh.cell_volumes()) ASSERT_NEAR(6 * n * n * n * volume, 1, 1e-12);
  for (Index cell = 0; cell < mesh.cell_count(); cell += 97)
    ASSERT_EQ(mesh.find_cell(mesh.cell_centroids()[cell]), cell);
  const Mesh from_faces(arrays_of(mesh));
  EXPECT_TRUE(from_faces.cell_faces().indices == mesh.cell_faces().indices);
  const ScratchFolder folder;
  write_vtu(folder.path() / "several.vtu", mesh);

  omp_set_num_threads(1);
  expect_same(Mesh(cube), mesh);
  write_vtu(folder.path() / "one.vtu", mesh);
  EXPECT_TRUE(read_text(folder.path() / "one.vtu") == read_text(folder.path() / "several.vtu"));
}

TEST_F(LargeMesh, ReadsAlikeHoweverItsLinesAreBroken) {
  const Mesh mesh(cube);
  expect_same(read_gmsh_text(gmsh_text(cube, true, new_line)), mesh);
  expect_same(read_gmsh_text(gmsh_text(cube, false, new_line)), mesh);
  for (const char* odd_end : {"", "\r\n\r\n"}) {
    const auto end_of = [&](std::size_t record) { return record % 7000 == 6999 ? odd_end : "\n"; };
    expect_same(read_gmsh_text(gmsh_text(cube, false, end_of)), mesh);
  }
}

TEST_F(LargeMesh, RepeatedCellsCountOnceInAFileAndAreRefusedInArrays) {
  const Mesh mesh(cube);
  for (Index cell = 30000; cell < 60000; cell += 1000) {
    const auto nodes = cube.cell_nodes[cell];
    cube.cell_nodes.push_back(std::array{nodes[2], nodes[0], nodes[3], nodes[1]});
  }
  expect_same(read_gmsh_text(gmsh_text(cube, true, new_line)), mesh);
  EXPECT_CONTAINS(message_of<InvalidMesh>([&] { Mesh{cube}; }), "more than two cells share");
}

TEST_F(LargeMesh, TheFirstFaultIsTheOneNamed) {
  for (const Index cell : {30000, 60000}) cube.cell_nodes.indices[4 * cell] = 999999;
  EXPECT_CONTAINS(message_of<InvalidMesh>([&] { Mesh{cube}; }), "cell 30000 has node 999999");
  const std::string text = gmsh_text(cube, false, new_line);
  const std::string_view before(text.data(), text.find(" 1000000 "));
  EXPECT_CONTAINS(
      message_of<FileError>([&] { read_gmsh_text(text); }),
      fmt::format(":{}: element 30001 has node 1000000", 1 + std::ranges::count(before, '\n')));
  for (const bool binary : {false, true}) {
    const std::string whole = gmsh_text(shuffled_cube(), binary, new_line);
    EXPECT_CONTAINS(
        message_of<FileError>([&] { read_gmsh_text(whole.substr(0, whole.size() - 2000)); }),
        "cut off");
  }
}

}  // namespace
}  // namespace fvaccel::test
