"""Lightning's side: the module, its command line, and runs of many folds."""
