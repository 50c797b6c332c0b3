# Tasks are nearest neighbours in colour temperature, in training and in scoring.
data:
  init_args:
    tasks: nearest
