# One fixed step size (Finn, Abbeel and Levine 2017).
model:
  learner:
    init_args:
      rule: maml
