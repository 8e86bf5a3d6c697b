# The same learners on random networks, standard networks and two simulators, clean and noisy.
name: domains
notebook: domains
seed: 1989
replicates: 30
n_cases: [100, 1000]
sources:
  - {kind: random, n_variables: 20, noise: [0, 0.1]}
  - {kind: network, name: sachs, label: sachs, noise: [0, 0.1]}
  - {kind: network, name: child, label: child, noise: [0, 0.1]}
  - {kind: network, name: insurance, label: insurance, noise: [0, 0.1]}
  - {kind: network, name: alarm, label: alarm, noise: [0, 0.1]}
  - {kind: genes, n_variables: 20, noise: [0, 0.1]}
  - {kind: traffic, noise: [0, 0.1]}
learners:
  - {method: [hill_climb, tabu], score: [bdeu, bayes, mdl, qnml], max_parents: 3}
  - {method: boss, score: [bdeu, bayes, mdl, qnml], max_parents: 3, restarts: 0}
  - chow_liu
