# Ten inner steps in training.
model:
  learner:
    init_args:
      train_steps: 10
