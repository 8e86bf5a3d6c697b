# Continuous data, from linear and nonlinear effects. `usual` is the benchmark of most papers
# ("ER-2"), in which variances grow from cause to effect. The other two standardise as they go.
name: continuous
notebook: continuous
seed: 2021
replicates: 30
n_cases: [100, 300, 1000]
extra_metrics: [cpdag_shd]
sources:
  - {kind: sem, n_variables: 20, degree: 4, label: linear}
  - {kind: sem, n_variables: 20, degree: 4, mechanism: additive, label: curved}
  - {kind: sem, n_variables: 20, degree: 4, scale: none, label: usual}
learners:
  - {method: [hill_climb, tabu], score: [gaussian_bic, bge, additive]}
  - {method: boss, score: [gaussian_bic, bge, additive], restarts: 0}
  # pandas.qcut on each column, and then boss with BDeu.
  - {method: "binning:binned", bins: [2, 3, 5]}
  - {method: sort_regress, by: [variance, r2, random]}
