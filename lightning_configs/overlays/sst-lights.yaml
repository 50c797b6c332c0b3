# Give half of the training images a new light, inside the hull of their camera's labels.
data:
  class_path: cc_meta.sst.datamodule.SSTDataModule
  init_args:
    new_lights: hull
