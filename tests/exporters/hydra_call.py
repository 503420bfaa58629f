"""The documented call, for whichever Hydra is installed."""

import hydra


def instantiate(config, **arguments):
    if not hydra.__version__.startswith("1.3."):
        arguments["_execution_whitelist_"] = ["tuner.*", "builtins.dict"]
    return hydra.utils.instantiate(config, **arguments)
