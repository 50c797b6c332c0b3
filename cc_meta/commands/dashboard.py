"""`cc-meta dashboard`: save the W&B workspace that compares variants."""

import argparse
import os


def main(args: list[str]) -> int:
    """Save the workspace and print its address."""
    parser = argparse.ArgumentParser(
        prog="cc-meta dashboard",
        description="Add a view to a W&B project that compares its runs by variant. "
        "It needs `wandb login`, and changes no other view.",
    )
    parser.add_argument("--project", default="cc-meta", help="the W&B project (default: cc-meta)")
    parser.add_argument(
        "--entity",
        default=os.environ.get("WANDB_ENTITY"),
        help="its team or user (default: WANDB_ENTITY, or your own default)",
    )
    options = parser.parse_args(args)

    from cc_meta.reporting.dashboard import save_workspace

    print(save_workspace(options.entity, options.project))
    return 0
