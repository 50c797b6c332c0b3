"""`cc-meta fit`, `validate` and `test`: LightningCLI on one fold."""


def main(args: list[str]) -> int:
    """Run a LightningCLI command line, which begins with its subcommand."""
    from cc_meta.training.configs import layered
    from cc_meta.training.single import SingleFold

    SingleFold([args[0], *layered([], args[1:])], run=True)
    return 0
