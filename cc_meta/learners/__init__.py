"""From a support set to an adapted estimator."""
