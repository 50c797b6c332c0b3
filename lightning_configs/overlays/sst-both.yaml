# Train on images rendered for the held-out camera, half of them under a new light.
data:
  class_path: cc_meta.sst.datamodule.SSTDataModule
  init_args:
    to: target
    new_lights: hull
