# Give most tasks a camera mixed from the training cameras, and new lights.
# Nothing of the held-out camera is used.
data:
  class_path: cc_meta.sst.datamodule.SSTDataModule
  init_args:
    to: random
    new_lights: hull
    probability: 0.75
