# Two simulations, a real table and its fitted copies. The notebook runs the same learners on the
# tables that have to be downloaded, and goes on without any that it cannot get.
name: real
notebook: real
seed: 2005
replicates: 6
n_cases: 400
sources:
  - {kind: sem, n_variables: 20, label: linear sem}
  - {kind: sem, n_variables: 20, mechanism: additive, label: nonlinear sem}
  - {kind: table, name: sachs, label: sachs}
  - {kind: fitted, name: sachs, label: fitted sachs}
learners:
  - boss
  - {method: boss, score: gaussian_bic, label: linear boss}
  - {method: hill_climb, score: gaussian_bic, label: linear hill_climb}
  - {method: ges, score: gaussian_bic, label: linear ges}
  - pc
  - {method: chow_liu, score: gaussian_bic, label: linear chow_liu}
  - sort_regress
