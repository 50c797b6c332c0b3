# Table 1 of the Meta-AWB paper as a W&B sweep: 27 runs, each scored on Canon5D at three K.
#   make data
#   wandb sweep --project cc-meta lightning_configs/sweeps/table1.yaml
#   wandb agent SWEEP_ID
name: Meta-AWB Table 1
method: grid
metric:
  name: val/Canon5D/K=10/median
  goal: minimize
parameters:
  model.learner.rule:
    values: [maml, metasgd, lslr]
  model.learner.train_steps:
    values: [1, 5, 10]
  model.learner.test_steps:
    values: [1, 5, 10]
command:
  - ${env}
  - cc-meta
  - fit
  - --config=protocols/camera.yaml
  - --data.val_cameras=Canon5D
  - "--data.trials=[{shots: 10}, {shots: 5}, {shots: 20}]"
  - ${args}
