"""The best model on an Inspect task. Inspect runs one evaluation at a time, so `jobs` stays 1."""

from inspect_ai import eval
from inspect_ai.scorer import value_to_float
from my_tasks import quiz  # a @task whose samples have ids

import tuner


def score(model, sample_id):
    (log,) = eval(quiz(), model=model, sample_id=sample_id, display="none")
    (result,) = log.samples[0].scores.values()  # after an error there is none, and it is retried
    return value_to_float()(result.value)


ids = [sample.id for sample in quiz().dataset]
state = tuner.pick(["openai/gpt-4o-mini", "openai/gpt-4o"], ids, score, log="quiz.csv")
print(state["best"])
