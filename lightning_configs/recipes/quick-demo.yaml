# The quick recipe, shortened for the few simulated cameras that stand in for missing data.
recipe: quick-demo
warm_start:
  steps: 1000
trainer:
  max_steps: 400
