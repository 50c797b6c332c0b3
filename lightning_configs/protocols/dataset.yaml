# One dataset held out, so that no scene is shared with training. Every camera takes part.
protocol: dataset
hold_out: dataset
