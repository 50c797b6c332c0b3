# Train on images rendered for the held-out camera, known only by its matrices or curves.
data:
  class_path: cc_meta.sst.datamodule.SSTDataModule
  init_args:
    to: target
