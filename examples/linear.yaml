# bnlab's default beside DirectLiNGAM and DAGMA: `bnlab run examples/linear.yaml`.
# It needs `pip install andrey-core` and `pip install --no-deps dagma`.
# With `scale: none` the variances give the causal order away, which DAGMA makes use of.
name: linear
seed: 1
replicates: 10
n_cases: 500
sources:
  - {kind: sem, n_variables: 10, errors: [gaussian, gumbel], scale: [internal, none]}
learners:
  - boss
  - {method: ["linear:direct_lingam", "linear:dagma"]}
