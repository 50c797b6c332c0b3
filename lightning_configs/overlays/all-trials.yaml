# More ways to score one trained model: the Meta-AWB paper's Tables 2 to 4, and a curve of error
# against labels with one task for the whole camera.
data:
  init_args:
    trials:
      - {steps: [0, 1, 5]}
      - {shots: 20}
      - {name: nn, tasks: nearest, shots: 10}
      - {name: nn, tasks: nearest, shots: 20}
      - {name: m1, bins: 1, shots: 0}
      - {name: m1, bins: 1, shots: 1}
      - {name: m1, bins: 1, shots: 3}
      - {name: m1, bins: 1, shots: 5}
      - {name: m1, bins: 1, shots: 10}
      - {name: m1, bins: 1, shots: 20}
