"""What studies of the bundled ab_test.yaml and prompts.yaml certify, cut down to what runs them."""

_RACING = {"warmup": 1, "prior": 5.0, "sigma": 0.5, "head_start": 0.5, "budget": None}


def certified(parameters, terms, scenario, mean_rounds, algorithm="racing", **figures):
    parameters = _RACING | parameters if algorithm == "racing" else parameters
    terms = {"max_samples": 3_000_000} | terms
    measured = {"algorithm": algorithm, "parameters": parameters, "mean_rounds": mean_rounds}
    covers = {"arms": scenario["arms"], "noise": scenario["noise"], "scenarios": [scenario]}
    return {
        "format": 1,
        "algorithm": algorithm,
        "parameters": parameters,
        "delta": 0.05,
        "certified": True,
        "certificate": {"covers": covers | terms, "scenarios": [measured], **figures},
        **terms,
    }


RATES = {"arms": [2, 4], "noise": 0.218, "rewards": [0, 1], "means": [0.04, 0.05], "traffic": 6000}
DAYS = {"rounds": {"total": 6000, "name": "day"}, "tolerance": 0.005}


def ab_test(**terms):
    parameters = {"gap_exponent": 0.6347, "gap_scale": 2.931, "slack": 0.6613, "head_start": 0.52}
    terms = DAYS | {"control": True} | terms
    return certified(parameters, terms, RATES, 13, false_positive_rate=0.0476)


def prompts(arms=30, items=500, **terms):
    parameters = {"gap_exponent": 0.5134, "gap_scale": 2.52, "slack": 1.038, "prior": 0.5}
    terms = {"rounds": {"per_arm": 10}, "tolerance": 0.01} | terms
    scenario = {"arms": [arms, arms], "noise": 0.46, "rewards": [0, 1], "items": items}
    return certified(parameters, terms, scenario, 38)
