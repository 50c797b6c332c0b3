# The scoring of the Meta-AWB paper's Table 1 and Figure 6e. `make study` trains its variants.
data:
  init_args:
    trials:
      - {shots: 10, steps: [0, 1, 5]}
      - {shots: 5, steps: [0, 1, 5]}
      - {shots: 20, steps: [0, 1, 5]}
