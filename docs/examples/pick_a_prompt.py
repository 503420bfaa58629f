"""The best of 12 prompts for google/flan-t5-small, on a CPU: pip install torch transformers"""

import random
import sys

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import tuner

PROMPTS = [
    "{story} {question}",
    "{question} {story}",
    "{story}\nQuestion: {question}\nAnswer:",
    "Question: {question}\nContext: {story}\nAnswer:",
    "Read this and answer the question.\n\n{story}\n\n{question}",
    "{story}\nAnswer in one word. {question}",
    "Answer the question from the text. Text: {story} Question: {question}",
    "You are a careful detective. {story} {question}",
    "{story}\nThink about who gave what to whom. {question}",
    "{story}\n{question} Give only the name.",
    "Story: {story}\nAt the end of the story: {question}",
    "Q: {question}\nFacts: {story}\nA:",
]
NAMES = ["Anna", "Ben", "Carla", "David", "Emma", "Frank", "Grace", "Henry"]
THINGS = ["key", "book", "ball", "hat", "map", "coin"]


def made_up_item(rng):
    people, things = rng.sample(NAMES, 4), rng.sample(THINGS, 2)
    facts = [f"{people[0]} has the {things[0]}.", f"{people[1]} has the {things[1]}."]
    owners = people[:2]
    for _ in range(rng.randint(1, 2)):
        k = rng.randrange(2)
        taker = rng.choice([name for name in people if name != owners[k]])
        facts.append(f"{owners[k]} gives the {things[k]} to {taker}.")
        owners[k] = taker
    k = rng.randrange(2)
    return {"story": " ".join(facts), "question": f"Who has the {things[k]} now?", "who": owners[k]}


tokenizer = AutoTokenizer.from_pretrained("google/flan-t5-small")
model = AutoModelForSeq2SeqLM.from_pretrained("google/flan-t5-small")
items = [made_up_item(random.Random(k)) for k in range(200)]


def scores(prompt, batch):
    texts = [prompt.format(**item) for item in batch]
    tokens = tokenizer(texts, return_tensors="pt", padding=True)
    answers = tokenizer.batch_decode(
        model.generate(**tokens, max_new_tokens=2), skip_special_tokens=True
    )
    return [answer.strip(" .") == item["who"] for answer, item in zip(answers, batch, strict=True)]


state = tuner.pick(PROMPTS, items, lambda prompt, item: scores(prompt, [item])[0], log="scores.csv")
print(repr(state["best"]))

if "--whole-table" in sys.argv:
    for prompt in PROMPTS:
        print(f"{sum(scores(prompt, items)) / len(items):.3f} {prompt!r}")
