# The same networks with no experiments, with some, and with one in every case. The search is exact,
# so what is missed is not its fault, and BDeu gives all the DAGs of a class one score, so that
# only an experiment can tell them apart.
name: experiments
notebook: experiments
seed: 1999
replicates: 300
n_cases: [50, 100, 200, 400, 800, 1600, 3200, 6400, 12800]
sources:
  - {kind: random, n_variables: 10, intervened: [0, 0.25, 1]}
learners:
  - {method: exact, score: bdeu, max_parents: 3}
