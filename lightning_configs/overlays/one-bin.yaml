# Each camera is one task: M = 1.
data:
  init_args:
    bins: 1
