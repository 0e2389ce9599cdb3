#include "graphfeed/partitioner/dgl/reverses.h"

#include <map>
#include <tuple>

#include "graphfeed/common/random.h"
#include "graphfeed/partitioner/dgl/local_graph.h"

namespace graphfeed::dgl {

void find_reverses(std::vector<RelationInput>& relations, Workspace& workspace) {
  if (relations.size() < 2) return;
  // The end types, the number of edges, and a sum of their hashes, which ignores their order.
  using Fingerprint = std::tuple<std::string, std::string, uint64_t, uint64_t>;
  std::multimap<Fingerprint, RelationInput*> by_edges;
  std::vector<std::pair<Fingerprint, Fingerprint>> own_and_turned;
  uint64_t total = 0;
  for (const RelationInput& relation : relations) total += relation.sources.count();

  workspace.begin("looking for reverse relations", total);
  for (RelationInput& relation : relations) {
    uint64_t own = 0;
    uint64_t turned = 0;
    const auto add = [&](uint64_t, uint64_t source, uint64_t destination) {
      own += derive(mix(source), destination);
      turned += derive(mix(destination), source);
    };
    for_each_row(workspace, add, relation.sources, relation.destinations);
    const RelationName& name = relation.name;
    const uint64_t count = relation.sources.count();
    own_and_turned.emplace_back(Fingerprint(name.source, name.destination, count, own),
                                Fingerprint(name.destination, name.source, count, turned));
    if (count > 0) by_edges.emplace(own_and_turned.back().first, &relation);
  }
  for (size_t i = 0; i < relations.size(); ++i) {
    const auto& [own, turned] = own_and_turned[i];
    // A symmetric relation holds its own reverses, and another like it is a mere copy.
    if (own == turned || by_edges.count(own) != 1 || by_edges.count(turned) != 1) continue;
    const RelationName& reverse = by_edges.find(turned)->second->name;
    relations[i].imported_reverse = reverse;
    if (relations[i].name < reverse)
      workspace.note(
          std::format("reverses: {} and {}", relations[i].name.to_string(), reverse.to_string()));
  }
}

}  // namespace graphfeed::dgl
