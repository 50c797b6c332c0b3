"""Tables, figures and W&B views of a run folder."""
