// Reads a case file, and checks all that can be checked without the mesh.
#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>

#include "backend/core/files.hpp"
#include "mesh/assembly/formula.hpp"
#include "tools/case.hpp"

namespace fvaccel::tools {
namespace {

constexpr std::size_t max_case_bytes = 1 << 20;
// Each dot of a dotted key is a level of recursion in the parser, which does not limit them.
constexpr std::ptrdiff_t max_dots = 20000;
constexpr double max_steps = 1e8;

using Names = std::vector<std::string>;

/// A value in the file, with what messages about it need.
class Item {
 public:
  Item(const std::string& file, std::string name, const toml::node& node)
      : file_(&file), name_(std::move(name)), node_(&node) {}

  const std::string& key() const { return key_; }
  std::size_t line() const { return node_->source().begin.line; }
  [[noreturn]] void fail(const std::string& reason) const {
    throw FileError(*file_, line(), name_.empty() ? reason : name_ + ": " + reason);
  }

  /// A table's entries, in the order of the file.
  std::vector<Item> entries() const {
    std::vector<Item> items;
    for (const auto& [key, node] : table()) items.push_back(child(key.str(), node));
    std::ranges::sort(items, [](const Item& a, const Item& b) {
      return a.node_->source().begin < b.node_->source().begin;
    });
    return items;
  }
  /// Checks that this is a table with no other keys.
  const Item& with_keys(const Names& valid) const {
    for (const Item& entry : entries()) {
      if (std::ranges::count(valid, entry.key_) == 0) {
        throw FileError(
            *file_, entry.line(),
            (name_.empty() ? "" : name_ + ": ") + UnknownName("key", entry.key_, valid).what());
      }
    }
    return *this;
  }
  std::optional<Item> find(std::string_view key) const {
    const toml::node* node = table().get(key);
    return node ? std::optional(child(key, *node)) : std::nullopt;
  }
  Item at(std::string_view key) const {
    if (const auto item = find(key)) return *item;
    fail(fmt::format("'{}' is missing", key));
  }

  bool is_array() const { return node_->is_array(); }
  std::vector<Item> elements(const char* what) const {
    if (!is_array() || node_->as_array()->empty() || node_->as_array()->size() > 3) {
      fail(fmt::format("expected an array of one to three {}", what));
    }
    std::vector<Item> items;
    for (const toml::node& node : *node_->as_array()) items.emplace_back(*file_, name_, node);
    return items;
  }

  std::string text() const {
    if (!node_->is_string() || node_->as_string()->get().empty()) fail("expected text in quotes");
    return node_->as_string()->get();
  }
  bool flag() const {
    if (!node_->is_boolean()) fail("expected true or false");
    return node_->as_boolean()->get();
  }
  template <class Value>
  Value choice(const char* kind, std::vector<std::pair<std::string, Value>> choices) const {
    Names valid;
    for (const auto& [name, value] : choices) {
      if (name == text()) return value;
      valid.push_back(name);
    }
    fail(UnknownName(kind, text(), valid).what());
  }

  /// A number, or a formula without variables.
  double number() const {
    double value = 0;
    if (node_->is_string()) {
      const detail::Formula parsed = formula();
      if (parsed.uses_position || parsed.uses_time || parsed.uses_u) fail("expected a constant");
      value = parsed({}, 0);
    } else if (node_->is_number()) {
      value = node_->is_integer() ? static_cast<double>(node_->as_integer()->get())
                                  : node_->as_floating_point()->get();
    } else {
      fail("expected a number, or a formula in quotes");
    }
    if (!std::isfinite(value)) fail(fmt::format("expected a finite number, found {}", value));
    return value;
  }
  double positive() const {
    if (number() <= 0) fail(fmt::format("expected a positive number, found {}", number()));
    return number();
  }
  double fraction() const {
    if (number() < 0 || number() > 1) fail(fmt::format("expected 0 to 1, found {}", number()));
    return number();
  }
  int count() const {
    if (positive() != std::floor(number()) || number() > 1e9)
      fail("expected a whole number up to 1e9");
    return static_cast<int>(number());
  }

  fv::Coefficient scalar(bool may_use_u = true) const {
    if (!node_->is_string()) return number();
    if (formula().uses_u && !may_use_u) fail("this formula cannot depend on u");
    return text();
  }
  /// Whether two entries of a tensor say the same, but for rounding or blanks.
  bool equals(const Item& other) const {
    if (!node_->is_string() || !other.node_->is_string()) {
      return std::fabs(number() - other.number()) <= 1e-12 * std::fabs(number());
    }
    return formula().program == other.formula().program;
  }

 private:
  const toml::table& table() const {
    if (!node_->is_table()) fail(fmt::format("expected a table, such as [{}]", name_));
    return *node_->as_table();
  }
  Item child(std::string_view key, const toml::node& node) const {
    Item item(*file_, (name_.empty() ? "" : name_ + ".") + std::string(key), node);
    item.key_ = key;
    return item;
  }
  detail::Formula formula() const {
    try {
      return detail::Formula(node_->as_string()->get());
    } catch (const InvalidArgument& error) {
      fail(error.what());
    }
  }

  const std::string* file_;
  std::string name_, key_;
  const toml::node* node_;
};

toml::table parse(const std::string& file) {
  std::error_code no_size;
  const auto size = std::filesystem::file_size(file, no_size);
  const bool too_large = !no_size && size > max_case_bytes;
  const std::string text = too_large ? "" : detail::read_file(file);
  if (too_large || text.size() > max_case_bytes || std::ranges::count(text, '.') > max_dots) {
    throw FileError(
        file, 0,
        fmt::format("a case file may have at most {} bytes and {} dots", max_case_bytes, max_dots));
  }
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw FileError(file, 0, "this file is in UTF-16; save it as UTF-8");
  }
  if (text.starts_with("$MeshFormat")) throw FileError(file, 0, "this is a mesh, not a case file");
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw FileError(file, error.source().begin.line, std::string(error.description()));
  }
}

CaseValue read_diffusivity(const Item& item) {
  if (!item.is_array()) return {item.scalar(), item.line()};
  std::vector<std::vector<Item>> rows;
  for (const Item& row : item.elements("rows"))
    rows.push_back(row.elements("entries for each row"));
  const int size = static_cast<int>(rows.size());
  for (int i = 0; i < size; ++i) {
    if (std::ssize(rows[i]) != size) item.fail("a tensor must have as many columns as rows");
    for (int j = 0; j < i; ++j) {
      if (rows[i][j].equals(rows[j][i])) continue;
      item.fail(
          fmt::format("a tensor must be symmetric, but row {0}, column {1} differs from row "
                      "{1}, column {0}",
                      i + 1, j + 1));
    }
  }
  const auto k = [&](int i, int j) { return j < size ? rows[i][j].scalar() : 0; };
  return {fv::tensor(k(0, 0), k(1, 1), k(2, 2), k(0, 1), k(1, 2), k(0, 2)), item.line(), size};
}

CaseMaterial read_material(const Item& table) {
  const auto scalar = [&](const char* key) -> std::optional<CaseValue> {
    if (const auto item = table.find(key)) return CaseValue{item->scalar(), item->line()};
    return {};
  };
  CaseMaterial material{.line = table.line(),
                        .source = scalar("source"),
                        .capacity = scalar("capacity"),
                        .reaction = scalar("reaction")};
  if (const auto item = table.find("diffusivity")) material.diffusivity = read_diffusivity(*item);
  if (const auto item = table.find("active")) material.active = item->flag();
  return material;
}

void read_equation(const Item& table, Case& setup) {
  setup.everywhere = read_material(table.with_keys(
      {"diffusivity", "source", "capacity", "reaction", "velocity", "convection", "blend"}));
  if (const auto item = table.find("velocity")) {
    const std::vector<Item> parts = item->elements("components");
    const int size = static_cast<int>(parts.size());
    const auto v = [&](int i) { return i < size ? parts[i].scalar() : 0; };
    setup.velocity = {fv::vector(v(0), v(1), v(2)), item->line(), size};
  }
  using enum fv::ConvectionScheme;
  if (const auto item = table.find("convection")) {
    setup.convection =
        item->choice<fv::ConvectionScheme>("scheme", {{"upwind", upwind},
                                                      {"central", central},
                                                      {"blended", blended},
                                                      {"linear-upwind", linear_upwind},
                                                      {"minmod", minmod},
                                                      {"van-leer", van_leer},
                                                      {"superbee", superbee}});
  }
  if (const auto item = table.find("blend")) {
    if (setup.convection != blended) item->fail("this needs convection = \"blended\"");
    setup.blend = item->fraction();
  }
}

CaseBoundary read_boundary(const Item& table) {
  table.with_keys({"value", "flux", "total_flow", "h", "ambient", "emissivity", "surroundings",
                   "absolute_zero", "symmetry", "periodic", "source"});
  for (const char* key : {"value", "symmetry", "periodic", "source"}) {
    for (const Item& other : table.entries()) {
      if (table.find(key) && other.key() != key) {
        other.fail(fmt::format("this cannot be combined with '{}'", key));
      }
    }
  }
  CaseBoundary boundary{table.key(), table.line()};
  const auto add = [&](const fv::Condition& part) {
    boundary.condition = boundary.condition ? *boundary.condition + part : part;
  };
  if (const auto item = table.find("value")) add(fv::fixed_value(item->scalar()));
  if (const auto item = table.find("flux")) add(fv::fixed_flux(item->scalar()));
  if (const auto item = table.find("total_flow")) add(fv::total_flow(item->scalar()));
  if (table.find("h") || table.find("ambient")) {
    add(fv::robin(table.at("h").scalar(), table.at("ambient").scalar()));
  }
  const auto zero = table.find("absolute_zero");
  if (table.find("emissivity") || table.find("surroundings") || zero) {
    add(fv::radiation(table.at("emissivity").scalar(), table.at("surroundings").scalar(),
                      zero ? zero->number() : 0));
  }
  // To a scalar, a plane of symmetry is a boundary without a condition.
  if (const auto item = table.find("symmetry"); item && !item->flag()) {
    item->fail("this can only be true");
  }
  if (const auto item = table.find("periodic")) boundary.periodic_partner = item->text();
  if (const auto item = table.find("source")) boundary.face_source = item->scalar();
  return boundary;
}

void read_time(const Item& table, Case& setup) {
  table.with_keys({"end", "step", "scheme", "initial", "output_interval"});
  CaseTime& time =
      setup.time.emplace(CaseTime{table.at("end").positive(), table.at("step").positive()});
  if (time.end / time.step > max_steps) {
    table.at("step").fail(fmt::format("this makes {:g} steps, and the limit is {:g}",
                                      time.end / time.step, max_steps));
  }
  if (const auto item = table.find("scheme")) {
    time.scheme = item->choice<fv::TimeScheme>(
        "scheme",
        {{"bdf2", fv::TimeScheme::bdf2}, {"backward-euler", fv::TimeScheme::backward_euler}});
  }
  if (const auto item = table.find("initial")) setup.initial = item->scalar(/*may_use_u=*/false);
  if (const auto item = table.find("output_interval")) time.output_interval = item->positive();
}

void read_solver(const Item& table, Case& setup) {
  table.with_keys({"rtol", "max_iterations", "max_outer_iterations", "max_imbalance", "guess"});
  if (const auto item = table.find("rtol")) {
    setup.solver.rtol = item->positive();
    setup.outer.fallback_rtol = 0;
    if (setup.solver.rtol >= 1) item->fail("expected a number below 1");
  }
  if (const auto item = table.find("max_iterations")) setup.solver.max_iterations = item->count();
  if (const auto item = table.find("max_outer_iterations"))
    setup.outer.max_iterations = item->count();
  if (const auto item = table.find("max_imbalance")) setup.outer.max_imbalance = item->fraction();
  if (const auto item = table.find("guess")) {
    if (setup.time) item->fail("a case with [time] starts from time.initial");
    setup.initial = item->scalar(/*may_use_u=*/false);
  }
}

CaseProbe read_probe(const Item& item) {
  CaseProbe probe{.name = item.key(), .line = item.line(), .axes = 0};
  for (const Item& part : item.elements("coordinates")) probe.point[probe.axes++] = part.number();
  return probe;
}

}  // namespace

Case read_case(const std::filesystem::path& file) {
  const std::string name = file.string();
  const toml::table document = parse(name);
  const Item root(name, "", document);
  root.with_keys(
      {"mesh", "scale", "equation", "region", "boundary", "time", "solver", "check", "probes"});
  const auto entries_of = [&](const char* key) {
    return root.find(key) ? root.at(key).entries() : std::vector<Item>{};
  };

  Case setup{.file = file};
  if (const auto item = root.find("mesh")) setup.mesh = file.parent_path() / item->text();
  if (const auto item = root.find("scale")) setup.scale = item->positive();
  if (const auto table = root.find("equation")) read_equation(*table, setup);
  for (const Item& table : entries_of("region")) {
    table.with_keys({"diffusivity", "source", "capacity", "reaction", "active"});
    setup.regions.emplace_back(read_material(table)).region = table.key();
  }
  for (const Item& table : entries_of("boundary")) setup.boundaries.push_back(read_boundary(table));
  if (const auto table = root.find("time")) read_time(*table, setup);
  if (const auto table = root.find("solver")) read_solver(*table, setup);
  if (const auto table = root.find("check")) {
    setup.exact = table->with_keys({"exact"}).at("exact").scalar(/*may_use_u=*/false);
  }
  for (const Item& item : entries_of("probes")) setup.probes.push_back(read_probe(item));
  return setup;
}

}  // namespace fvaccel::tools
