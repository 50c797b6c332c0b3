# Every target sets up .venv on first use. docs/configuration.md explains the variables.
PINNED := python$(shell cat .python-version)
PYTHON ?= $(PINNED)
VARIANTS ?= lslr
PROTOCOL ?= camera
CAMERAS ?= all
METHODS ?= locus c5 ccmnet dmcc lslr baseline fc4 ffcc grey-edge shades-of-grey white-patch
RIVAL ?= c5

BIN := .venv/bin
READY := .venv/.ready
# The shell reads paths from the environment, so that they stay whole whatever they contain.
export DATA OUT
LOCO = $(BIN)/cc-meta loco $(if $(SEEDS),--seeds $(SEEDS)) $(if $(RECIPE),--recipe $(RECIPE)) \
	$(if $(DATA),--data.root="$$DATA") $(if $(OUT),--out="$$OUT")

BOARD = $(LOCO) --protocol dataset --cameras nus gehler-shi cube+ $(if $(OUT),,--out=runs/leaderboard)
SEEDED = $(filter locus $(RIVAL),$(METHODS))

.PHONY: train-loco leaderboard study sst-table data test lint bench gpu-check

train-loco: $(READY)
	$(LOCO) --protocol $(PROTOCOL) --variants $(VARIANTS) --cameras $(CAMERAS) $(ARGS)

# Every method with each dataset held out, then more seeds for the locus model and its rival.
leaderboard: $(READY)
	$(BOARD) --variants $(METHODS) --seeds 0 $(ARGS)
	$(if $(SEEDED),$(BOARD) --variants $(SEEDED) --seeds $(or $(SEEDS),0 1 2) $(ARGS))

# Table 1 and Figure 6e of the Meta-AWB paper.
study: $(READY)
	$(LOCO) --cameras Canon5D -c study --variants lslr lslr+1-step lslr+10-steps lslr+one-bin lslr+neighbours \
		reptile meta-curvature $(foreach rule,maml metasgd,$(rule) $(rule)+1-step $(rule)+10-steps) $(ARGS)

# Table 2 of the SST paper.
sst-table: $(READY)
	$(LOCO) --protocol sst-benchmark --variants lslr lslr+sst-both \
		$(foreach net,ffcc fc4,$(net) $(net)+sst $(net)+sst-lights $(net)+sst-both) $(ARGS)

data: $(READY)
	$(BIN)/cc-meta download thumbnails

test: $(READY)
	$(BIN)/pytest -n 2 $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python benchmarks/meta_step.py $(ARGS)

gpu-check: $(READY)
	$(BIN)/python benchmarks/gpu_check.py $(if $(DATA),--data="$$DATA") $(if $(OUT),--out="$$OUT") $(ARGS)

# Only an environment of another Python is emptied, so packages that you added stay.
# torchmeta pins a torch of 2021. Tests use only the part of it that runs on any.
$(READY): pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv $(if $(wildcard .venv/lib/$(PINNED)),,--clear) .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	$(BIN)/pip install --quiet --no-deps torchmeta==1.8.0
	touch $@
