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

  // Fetches a row for each ID, and blocks until the rows arrive. `ids` may have any shape. The
  // result is on the device to which to() has moved this module or, if that is the CPU, on the
  // device of `ids`.
  at::Tensor forward(const at::Tensor& ids);
  // Records a gradient row for each ID, as a backward pass does.
  void add_gradient(const at::Tensor& ids, const at::Tensor& gradient);
  void zero_grad(bool set_to_none = true) override;

  Table table() const { return Table(gradients_->table()); }

 private:
  friend class SparseOptimizer;

  std::shared_ptr<client::Gradients> gradients_;
  at::Tensor like_;  // An empty buffer that to() moves and casts. Rows take its device and dtype.
};

TORCH_MODULE(Embedding);

// An optimiser for embeddings, whose updates the servers apply. The type of the options in `rule`
// chooses between SGD, Adagrad and Adam.
class SparseOptimizer {
 public:
  SparseOptimizer(std::vector<Embedding> embeddings, UpdateRule rule, RankOptions ranks = {});

  // Makes one update from the gradients of all ranks, averaged, and clears the gradients. Every
  // rank must call it, and it blocks until all have. After an error it may be called again, and the
  // update is still applied only once.
  void step();
  void zero_grad();
  void set_lr(double lr);

 private:
  std::vector<client::Update> updates_;
  RankOptions ranks_;
};

}  // namespace graphfeed
