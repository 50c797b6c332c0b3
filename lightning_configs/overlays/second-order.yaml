# Differentiate through the inner gradients, as the paper does.
model:
  learner:
    init_args:
      first_order: false
