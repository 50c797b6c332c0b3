# Train on the query loss after every inner step (Antoniou et al. 2018).
model:
  learner:
    init_args:
      multi_step_loss: true
