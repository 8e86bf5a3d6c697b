# conda-forge supplies Python and Graphviz. The rest comes through pip, because an all-conda
# environment does not solve to working versions.
name: bnlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - graphviz
  - pip
  - pip:
      - --editable .
      - distributed
      - gadjid
      - hypothesis
      - pyagrum
      - pytest
