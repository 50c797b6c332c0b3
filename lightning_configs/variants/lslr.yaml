# A learned step size for each layer and step (Antoniou et al. 2018): the paper's choice.
model:
  learner:
    init_args:
      rule: lslr
