# The paper's groups that have edges, with its learners and some of today's. The report adds the
# ceiling, which takes most of the time and is why there are 20 replicates and not 100.
name: limits
notebook: limits
seed: 2005
replicates: 20
n_cases: [5, 10, 25, 50, 100]
sources:
  - {kind: random, n_variables: [5, 10, 25, 50], max_parents: [2, 3], n_states: 3}
learners:
  - {method: k2, score: [bdeu_2005, bdeu, bayes, mdl], max_parents: 3}
  - method: [hill_climb, repeated_hill_climb]
    score: [bdeu_2005, bdeu, bayes, mdl]
    max_parents: 3
    start: naive_bayes
    reversal: false
  - {method: tabu, score: [k2, qnml], max_parents: 3}
