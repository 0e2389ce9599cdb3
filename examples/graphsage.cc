// Trains GraphSAGE with LibTorch from a partition folder, on the blocks layout.
// The graph needs the node features feat, label, train_mask and test_mask.
//
//   graphsage FOLDER CLASSES [EPOCHS] [BATCH_SIZE]

#include <graphfeed/graphfeed.h>
#include <torch/nn/modules/linear.h>
#include <torch/optim/adam.h>
#include <torch/utils.h>

#include <cstdio>
#include <string>

namespace {

class SageLayer : public torch::nn::Module {
 public:
  SageLayer(int64_t inputs, int64_t outputs)
      : own_(register_module("own", torch::nn::Linear(inputs, outputs))),
        neighbors_(register_module(
            "neighbors",
            torch::nn::Linear(torch::nn::LinearOptions(inputs, outputs).bias(false)))) {}

  // Takes a row for each of the hop's sources, and gives one for each of its destinations.
  torch::Tensor forward(const torch::Tensor& rows, const graphfeed::Batch& batch, uint32_t hop) {
    const torch::Tensor sources = batch.edge_index(hop)[0];
    const torch::Tensor destinations = batch.edge_index(hop)[1];
    const int64_t count = batch.num_dst(hop);
    const torch::Tensor messages = neighbors_(rows).index_select(0, sources);
    const torch::Tensor sums =
        torch::zeros({count, messages.size(1)}).index_add(0, destinations, messages);
    const torch::Tensor degrees =
        torch::bincount(destinations, {}, count).clamp_min(1).unsqueeze(1);
    return own_(rows.narrow(0, 0, count)) + sums / degrees;
  }

 private:
  torch::nn::Linear own_;
  torch::nn::Linear neighbors_;
};

class Sage : public torch::nn::Module {
 public:
  Sage(int64_t inputs, int64_t hidden, int64_t classes)
      : outer_(register_module("outer", std::make_shared<SageLayer>(inputs, hidden))),
        inner_(register_module("inner", std::make_shared<SageLayer>(hidden, classes))) {}

  // A row for each seed.
  torch::Tensor forward(const graphfeed::Batch& batch) {
    const torch::Tensor hidden = outer_->forward(batch.feature("feat"), batch, 1).relu();
    return inner_->forward(torch::dropout(hidden, 0.5, is_training()), batch, 0)
        .index_select(0, batch.seed_index());
  }

 private:
  std::shared_ptr<SageLayer> outer_;
  std::shared_ptr<SageLayer> inner_;
};

double test_accuracy(Sage& model, graphfeed::Loader& loader) {
  const torch::NoGradGuard no_gradients;
  model.eval();
  double correct = 0;
  double total = 0;
  for (const graphfeed::Batch& batch : loader) {
    correct += model.forward(batch).argmax(1).eq(batch.label("label")).sum().item<double>();
    total += static_cast<double>(batch.seeds().size(0));
  }
  return correct / total;
}

void train(const std::string& folder, int64_t classes, int epochs, int64_t batch_size) {
  const auto graph = graphfeed::Graph::open(folder);
  graphfeed::NodeLoaderOptions options{.fanouts = {10, 10},
                                       .batch_size = batch_size,
                                       .layout = graphfeed::Layout::kBlocks,
                                       .features = {"feat"},
                                       .labels = {"label"},
                                       .shuffle = true};
  graphfeed::Loader training = graph.node_loader("train_mask", options);
  options.fanouts = {-1, -1};
  options.batch_size = 2048;
  graphfeed::Loader testing = graph.node_loader("test_mask", options);

  torch::manual_seed(0);
  Sage model(graph.node_feature("feat").schema().row_shape.at(0), 64, classes);
  torch::optim::Adam optimizer(model.parameters(),
                               torch::optim::AdamOptions(0.01).weight_decay(5e-4));
  for (int epoch = 1; epoch <= epochs; ++epoch) {
    model.train();
    double total_loss = 0;
    for (const graphfeed::Batch& batch : training) {
      const torch::Tensor loss =
          torch::cross_entropy_loss(model.forward(batch), batch.label("label"));
      optimizer.zero_grad();
      loss.backward();
      optimizer.step();
      total_loss += loss.item<double>();
    }
    std::printf("epoch %3d  loss %.3f  accuracy %.3f\n", epoch,
                total_loss / static_cast<double>(training.size()), test_accuracy(model, testing));
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fputs("usage: graphsage FOLDER CLASSES [EPOCHS] [BATCH_SIZE]\n", stderr);
    return 2;
  }
  try {
    train(argv[1], std::stol(argv[2]), argc > 3 ? std::stoi(argv[3]) : 30,
          argc > 4 ? std::stol(argv[4]) : 64);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "graphsage: %s\n", error.what());
    return 1;
  }
}
