# Also score with 0 to 20 labels drawn from the whole camera (M = 1), as the locus model is.
data:
  init_args:
    trials:
      - {steps: [0, 1, 5]}
      - {name: m1, bins: 1, shots: 0}
      - {name: m1, bins: 1, shots: 1}
      - {name: m1, bins: 1, shots: 3}
      - {name: m1, bins: 1, shots: 5}
      - {name: m1, bins: 1, shots: 10}
      - {name: m1, bins: 1, shots: 20}
