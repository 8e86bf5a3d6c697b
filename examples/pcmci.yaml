# bnlab's learners beside tigramite's PCMCI+, on time series: `bnlab run examples/pcmci.yaml`.
# It needs `pip install tigramite`.
name: pcmci
seed: 1
replicates: 20
n_cases: 500
sources:
  - {kind: var, n_variables: 10, lags: 2}
learners:
  - {method: boss, lags: 2}
  - {method: boss, lags: 2, score: gaussian_bic, penalty: 2, label: linear boss}
  - {method: "pcmci:pcmci_plus", lags: 2, alpha: [0.001, 0.01]}
