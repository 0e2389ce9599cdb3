#include "graphfeed/trainer_client/torch/embedding.h"

#include <torch/csrc/autograd/custom_function.h>

namespace graphfeed {
namespace {

namespace autograd = torch::autograd;

struct RowRequest : torch::CustomClassHolder {
  std::shared_ptr<client::Gradients> gradients;
  std::vector<int64_t> ids;
  client::Generations generations;
};

struct LookUp : autograd::Function<LookUp> {
  // The unused tensor requires a gradient, which makes autograd call backward().
  static at::Tensor forward(autograd::AutogradContext* context, const at::Tensor&,
                            const c10::intrusive_ptr<RowRequest>& request) {
    context->saved_data["request"] = c10::IValue::make_capsule(request);
    auto [rows, generations] = request->gradients->table().look_up(request->ids);
    request->generations = std::move(generations);
    return to_tensor(rows);
  }

  static autograd::variable_list backward(autograd::AutogradContext* context,
                                          const autograd::variable_list& outputs) {
    const auto capsule = context->saved_data["request"].toCapsule();
    const auto& request = static_cast<const RowRequest&>(*capsule);
    request.gradients->add(
        request.ids, [&](const Array& room) { to_tensor(room).copy_(outputs[0].detach()); },
        request.generations);
    return {at::Tensor(), at::Tensor()};
  }
};

}  // namespace

EmbeddingImpl::EmbeddingImpl(const Graph& graph, const std::string& name, int64_t dim,
                             const EmbeddingOptions& options)
    : gradients_(std::make_shared<client::Gradients>(
          client::Table(graph.connection_, name, dim, options))),
      like_(register_buffer("like", at::empty(0))) {}

at::Tensor EmbeddingImpl::forward(const at::Tensor& ids) {
  const auto request = c10::make_intrusive<RowRequest>();
  request->gradients = gradients_;
  request->ids = to_ids(ids.reshape(-1));
  const at::Tensor rows = LookUp::apply(at::empty(0).requires_grad_(), request);
  std::vector<int64_t> shape = ids.sizes().vec();
  shape.push_back(rows.size(1));
  return rows.view(shape).to(like_.is_cpu() ? ids.device() : like_.device(), like_.scalar_type());
}

void EmbeddingImpl::add_gradient(const at::Tensor& ids, const at::Tensor& gradient) {
  gradients_->table().check_rows("gradients", ids.numel(), DType::kFloat32, gradient.sizes().vec());
  gradients_->add(to_ids(ids), [&](const Array& room) { to_tensor(room).copy_(gradient.detach()); },
                  {});
}

void EmbeddingImpl::zero_grad(bool) { gradients_->clear(); }

SparseOptimizer::SparseOptimizer(std::vector<Embedding> embeddings, UpdateRule rule,
                                 RankOptions ranks)
    : ranks_(ranks) {
  client::check_options(rule, ranks_);
  for (Embedding& embedding : embeddings) {
    const std::shared_ptr<client::Gradients>& gradients = embedding->gradients_;
    updates_.push_back({gradients, rule, client::open_state(gradients->table(), rule)});
  }
}

void SparseOptimizer::step() { client::step(updates_, ranks_); }

void SparseOptimizer::zero_grad() {
  for (client::Update& update : updates_) update.gradients->clear();
}

void SparseOptimizer::set_lr(double lr) {
  for (client::Update& update : updates_)
    std::visit([&](auto& options) { options.lr = lr; }, update.rule);
}

}  // namespace graphfeed
