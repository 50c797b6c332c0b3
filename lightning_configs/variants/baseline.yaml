# The same network and episodes in ordinary training, scored as it is and after fine-tuning.
model:
  learner:
    class_path: cc_meta.learners.baseline.Baseline
data:
  init_args:
    trials:
      - shots: 0
      - name: finetuned
        steps: [0, 1, 5]
