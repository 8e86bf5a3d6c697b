# The study of docs/benchmark-your-learner.md.
name: mine
seed: 1
replicates: 20
n_cases: [100, 400]
timeout: 120
sources:
  - {kind: network, name: asia, label: Asia}
  - {kind: sem, n_variables: 10, label: Linear}
  - {kind: table, name: sachs, label: Sachs}
learners:
  - {method: "mine:partial", alpha: [0.001, 0.01, 0.1], label: Mine}
  - {method: "mine:partial", alpha: [0.001, 0.01, 0.1], tune: adjacency_f1, label: Mine tuned}
  - {method: "rivals:causal_learn_pc", label: PC}
  - method: command
    run: Rscript bnlearn.R {data} {graph} {seconds} {seed} hc
    versions: Rscript -e 'cat(R.version.string, "with bnlearn", format(packageVersion("bnlearn")))'
    label: HC
  - {method: boss, label: BOSS}
