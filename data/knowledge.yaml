# One learner on the same data sets: unaided, with a true order, and with some of the true arcs.
# Below 100 cases BDeu finds true edges largely by adding false ones, which would muddle a price.
name: knowledge
notebook: knowledge
seed: 1992
replicates: 200
n_cases: [100, 200, 400, 800, 1600, 3200, 6400, 12800]
sources:
  - {kind: random, n_variables: 20}
learners:
  - {method: tabu, score: bdeu, max_parents: 3, label: unaided}
  - {method: tabu, score: bdeu, max_parents: 3, knowledge: order, label: true order}
  - {method: tabu, score: bdeu, max_parents: 3, knowledge: 0.25, label: 25% of arcs}
  - {method: tabu, score: bdeu, max_parents: 3, knowledge: 0.5, label: 50% of arcs}
