import pytest
from omegaconf import OmegaConf

from tests.exporters.hydra_call import instantiate
from tuner.exporters.documents import as_hydra


@pytest.mark.parametrize("name", ["${oc.env:HOME}", "a \\${b}", "cost in ${", "C:\\x", "%24${x}"])
def test_a_name_survives_instantiate(name):
    contexts = {"arms": [name, "b"], "features": [name]}
    config = {
        "algorithm": "kernel_ucb",
        "certified": True,
        "certificate": None,
        "contexts": contexts,
    }
    call = instantiate(OmegaConf.create(as_hydra(config)), _target_="builtins.dict")
    assert (call["arms"], call["config"]) == ([name, "b"], config)
