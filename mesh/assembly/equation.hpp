// What an Equation holds. Its discrete form is
//
//     matrix u + (the flows beyond the two-point ones, summed over each cell) = two-point rhs.
#pragma once

#include "fvaccel/kernels/flows.hpp"
#include "mesh/assembly/operand.hpp"

namespace fvaccel::detail {

/// An equation's terms and conditions, checked and bound to a domain.
template <class T>
struct EquationInputs {
  EquationInputs(const DomainState<T>& domain, const fv::Terms& terms,
                 const std::vector<fv::Boundary>& boundaries, const fv::EquationOptions& options);

  kernels::Material<T> material(Queue& queue) const;
  /// Throws InvalidArgument, naming the value that made this cell's row go wrong.
  [[noreturn]] void explain_fault(Queue& queue, const DomainState<T>& domain, Index cell) const;

  struct Condition {
    std::shared_ptr<const DeviceBuffer<Index>> faces;
    std::vector<Operand<T>> parts;  ///< by ConditionPart::Kind
    double area = 0, absolute_zero = 0;
    const Operand<T>& operator[](ConditionPart::Kind kind) const { return parts[int(kind)]; }
  };
  struct FaceSource {
    std::shared_ptr<const DeviceBuffer<Index>> faces;
    Operand<T> per_area;
  };

  std::vector<Operand<T>> diffusivity;  ///< one component or six
  Operand<T> capacity, reaction, source, active;
  std::optional<Velocity<T>> velocity;
  std::vector<FaceSource> face_sources;
  std::vector<Condition> conditions;
  fv::TimeScheme time_scheme{};
  kernels::Convection scheme = kernels::Convection::upwind;
  T blend = 1;
  bool uses_u = false;  ///< anywhere
  bool uses_face_u = false;

 private:
  void add_term(const DomainState<T>& domain, const Term& term, double sign);
  void add_condition(const DomainState<T>& domain, const fv::Boundary& boundary,
                     std::vector<const std::string*>& claimed);
};

template <class T>
class EquationState {
 public:
  using Values = DeviceBuffer<T>;

  EquationState(std::shared_ptr<const DomainState<T>> domain, const fv::Terms& terms,
                const std::vector<fv::Boundary>& boundaries, const fv::EquationOptions& options);

  const DomainState<T>& domain() const { return *domain_; }
  const EquationInputs<T>& inputs() const { return inputs_; }
  const DeviceCsrMatrix<T>& matrix() const { return matrix_; }
  double time() const { return time_; }
  bool is_limited() const { return inputs_.scheme >= kernels::Convection::minmod; }
  /// Whether `apply` is just the matrix.
  bool is_two_point() const {
    return !is_corrected_ && linear_scheme() == kernels::Convection::upwind;
  }
  /// By connected part, over all ranks.
  const std::vector<kernels::CellTotals>& part_totals() const { return part_totals_; }

  /// Redoes what can have changed, and waits once. `u` may be null if nothing depends on it.
  void assemble(const Values* u);
  void assemble_if_needed(const Values* u) {
    if (!is_assembled_) assemble(u);
  }
  /// Sets the time derivative for a step from u, which one of the next two calls must end.
  void begin_step(const Values& u, double dt);
  void accept_step(const Values& u);
  void reject_step(Values& u);
  void restart(double time);
  const Values& step_start() const { return step_start_; }
  bool has_stepped() const { return accepted_.dt > 0; }

  /// The linear operator, and its right-hand side. That holds the limited convection of u.
  void apply(const Values& x, Values& y, int stream = 0);
  const Values& rhs(const Values& u);

  void residual(const Values& u, Values& cells);
  const DeviceBuffer<kernels::StoredVector<T>>& gradient(const Values& u);
  void face_values(const Values& u, Values& faces);
  void face_flows(const Values& u, Values& faces);
  fv::Balance balance(const Values& u);
  /// A face array to work in, until the next call of any other function.
  Values& face_scratch();

 private:
  /// Which parts of the face flows to compute.
  struct FlowParts {
    bool boundary_data, two_point, correction;
    kernels::Convection scheme;
  };
  struct Step {
    double time = 0, dt = 0;
    const Values* field = nullptr;  ///< only compared
  };

  kernels::Convection linear_scheme() const {
    return is_limited() ? kernels::Convection::upwind : inputs_.scheme;
  }
  kernels::VolumeTerms<T> volume_terms(Queue& queue) const;
  kernels::BoundaryData<T> boundary_data(Queue& queue, bool with_data) const;
  bool apply_conditions(Queue& queue);
  void share_face_sources(Queue& queue);
  void sum_cell_terms(Queue& queue);
  void fetch_totals(Queue& queue);

  void update_weights(Queue& queue);
  void find_gradient(Queue& queue, const Values* u, bool boundary_data);
  void find_flows(Queue& queue, const Values* u, FlowParts parts, Values& flows);
  /// sums = base + scale (those flows out of each cell).
  void add_flows(Queue& queue, const Values* u, FlowParts parts, const Values& base, T scale,
                 Values& sums);

  std::shared_ptr<const DomainState<T>> domain_;
  Backend backend_;
  EquationInputs<T> inputs_;
  DeviceCsrMatrix<T> matrix_;
  double time_ = 0, rate_ = 0, dt_ = 0, assembled_rate_ = 0;
  Step accepted_;
  bool is_assembled_ = false, is_corrected_ = false, weights_are_current_ = false;
  std::vector<kernels::CellTotals> part_totals_;

  // Those that an equation does not need stay empty.
  Values conductance_{backend_}, flux_{backend_}, shares_{backend_}, u_faces_{backend_};
  Values hold_{backend_}, lift_{backend_}, inflow_{backend_}, flows_{backend_};
  Values row_sums_{backend_}, two_point_rhs_{backend_}, rhs_{backend_};
  Values history_{backend_}, step_start_{backend_}, previous_start_{backend_};
  DeviceBuffer<kernels::StoredVector<T>> tilt_{backend_}, slip_{backend_};
  DeviceBuffer<kernels::StoredVector<T>> weights_{backend_}, gradient_{backend_};
  DeviceBuffer<kernels::Range<T>> ranges_{backend_};
  DeviceBuffer<kernels::CellTotals> totals_{backend_};  // by part, then one for the corrections
  DeviceBuffer<kernels::BalanceTotals> balance_{backend_};
};

}  // namespace fvaccel::detail
