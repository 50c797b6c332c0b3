# A learned step size for each weight (Li et al. 2017).
model:
  learner:
    init_args:
      rule: metasgd
