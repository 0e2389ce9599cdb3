#pragma once

#include <torch/nn/module.h>
#include <torch/nn/pimpl.h>

#include <memory>
#include <string>
#include <vector>

#include "graphfeed/trainer_client/tables/steps.h"
#include "graphfeed/trainer_client/torch/graph.h"

namespace graphfeed {

// A learnable row for each node or edge, held by the servers. Train it with a SparseOptimizer.
class EmbeddingImpl : public torch::nn::Module {
 public:
  // Attaches to the job's table of that name, or creates it.
  EmbeddingImpl(const Graph& graph, const std::string& name, int64_t dim,
                const EmbeddingOptions& options = {});

  // A row for each ID, in a tensor of any shape, where `to` has put this module or the IDs are.
  at::Tensor forward(const at::Tensor& ids);
  // As a backward pass does: a row for each ID.
  void add_gradient(const at::Tensor& ids, const at::Tensor& gradient);
  void zero_grad(bool set_to_none = true) override;

  Table table() const { return Table(gradients_->table()); }

 private:
  friend class SparseOptimizer;

  std::shared_ptr<client::Gradients> gradients_;
  at::Tensor like_;  // Empty. It follows `to`, and the rows follow it.
};

TORCH_MODULE(Embedding);

// SGD, Adagrad or Adam, by the type of its options, applied by the servers.
class SparseOptimizer {
 public:
  SparseOptimizer(std::vector<Embedding> embeddings, UpdateRule rule, RankOptions ranks = {});

  // Applies the gradients of all ranks, averaged, and uses them up. Every rank must call it. After
  // an error it may be called again, and is then applied once.
  void step();
  void zero_grad();
  void set_lr(double lr);

 private:
  std::vector<client::Update> updates_;
  RankOptions ranks_;
};

}  // namespace graphfeed
