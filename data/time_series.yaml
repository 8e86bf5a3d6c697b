# Series with no lag between them, ever more autocorrelated; then effects that take up to two steps.
name: time_series
notebook: time_series
seed: 1969
replicates: 20
n_cases: 500
sources:
  - {kind: var, n_variables: 8, same_time: 1, autocorrelation: [0, 0.5, 0.8, 0.95], label: same time}
  - {kind: var, n_variables: 8, lags: 2, mechanism: [linear, additive], label: lagged}
learners:
  - {method: boss, lags: [0, 1, 2, 4]}
  - {method: boss, lags: 2, score: gaussian_bic, penalty: 2, label: linear boss}
  - {method: hill_climb, lags: 2}
  - {method: pc, lags: 2}
