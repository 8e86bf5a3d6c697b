# The study of Shaughnessy and Livingston (2005): 60 groups of 100 data sets, and their nine
# learners. Three more use the correct BDeu beside the one that WEKA had at the time.
name: paper
notebook: paper
seed: 2005
replicates: 100
n_cases: [5, 10, 25, 50, 100]
sources:
  - {kind: random, n_variables: [5, 10, 25, 50], max_parents: [0, 2, 3], n_states: 3}
learners:
  - {method: k2, score: [bdeu_2005, bdeu, bayes, mdl], max_parents: 3}
  - method: [hill_climb, repeated_hill_climb]
    score: [bdeu_2005, bdeu, bayes, mdl]
    max_parents: 3
    start: naive_bayes
    reversal: false
