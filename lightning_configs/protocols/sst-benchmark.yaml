# The SST paper's benchmark: one camera from each of four datasets, without outlying lights.
# The NikonD810 images are INTEL-TAU's, in place of Intel-TUT's.
protocol: sst-benchmark
hold_out: camera
data:
  class_path: cc_meta.sst.datamodule.SSTDataModule
  init_args:
    cameras: [Canon550D, Canon5D, NikonD5200, NikonD810]
    drop_outliers: true
