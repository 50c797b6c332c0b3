# One inner step in training.
model:
  learner:
    init_args:
      train_steps: 1
