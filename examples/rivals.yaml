# bnlab's learners beside causal-learn, FLOP and R's bnlearn: `bnlab run examples/rivals.yaml`.
# It needs `pip install causal-learn flopsearch`, and R with the package bnlearn.
name: rivals
seed: 1
replicates: 10
n_cases: 1000
timeout: 120
sources:
  - {kind: sem, n_variables: 10}
learners:
  - {method: boss, score: gaussian_bic, penalty: 2}
  - {method: "rivals:causal_learn_pc", alpha: [0.01, 0.05]}
  - {method: "rivals:flop"}
  - method: command
    run: Rscript bnlearn.R {data} {graph} {seconds} {seed} {algorithm}
    versions: Rscript -e 'cat(R.version.string, "with bnlearn", format(packageVersion("bnlearn")))'
    algorithm: [hc, mmhc]
