# Adapt only the paper network's two linear layers (Raghu et al. 2020).
model:
  learner:
    init_args:
      adapted_layers: [hidden, output]
