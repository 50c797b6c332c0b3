# The ways in which the Meta-AWB paper's Tables 2 to 4 score one trained model.
data:
  init_args:
    trials:
      - {steps: [0, 1, 5]}
      - {shots: 20}
      - {name: nn, tasks: nearest, shots: 10}
      - {name: nn, tasks: nearest, shots: 20}
