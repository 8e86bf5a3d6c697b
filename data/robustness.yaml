# Linear Gaussian models, and then the same kind with one assumption broken at a time.
name: robustness
notebook: robustness
seed: 2023
replicates: 20
n_cases: 500
sources:
  - {kind: sem, n_variables: 12, degree: 3, label: intact}
  - {kind: sem, n_variables: 12, degree: 3, noise: [0.5, 1]}
  - {kind: sem, n_variables: 12, degree: 3, hidden: [0.25, 0.5]}
  - {kind: sem, n_variables: 12, degree: 3, unfaithful: [0.5, 1]}
  - {kind: sem, n_variables: 12, degree: 3, heteroscedastic: [0.5, 1]}
  - {kind: sem, n_variables: 12, degree: 3, autocorrelation: [0.5, 0.9]}
  - {kind: sem, n_variables: 12, degree: 3, selection: [0.5, 1]}
  - {kind: sem, n_variables: 12, degree: 3, errors: [laplace, gumbel, exponential]}
learners:
  - boss
  - {method: boss, score: gaussian_bic, label: linear boss}
  - {method: hill_climb, score: gaussian_bic, label: linear hill_climb}
  - {method: ges, score: gaussian_bic, label: linear ges}
  - pc
