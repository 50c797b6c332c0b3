# For a CPU: a warm start, then a short first-order meta-training.
recipe: quick
warm_start:
  steps: 2500
  batch_size: 32
  learning_rate: 2.0e-3
model:
  learning_rate: 3.0e-4
  step_size_learning_rate: 1.0e-2
  weight_decay: 0.0
  schedule: one-cycle
  learner:
    init_args:
      inner_rate: 0.01
      first_order: true
data:
  init_args:
    image_size: 64
    crop_size: 48
    min_crop: 0.5
    camera_jitter: 0.0
    light_jitter: 0.0
    tasks_per_batch: 5
    task_weight: 0.0
trainer:
  max_steps: 250
