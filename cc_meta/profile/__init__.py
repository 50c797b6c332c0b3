"""An estimator for one camera: make, store, apply and export it."""
