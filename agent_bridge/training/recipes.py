"""How hard to fit an encoder, by kind and amount of data. Chosen on the training recordings."""

from typing import Any, NamedTuple

from agent_bridge.training.fitting import Schedule

MANY_ROWS = 75_000


class Recipe(NamedTuple):
    """The settings of one fit."""

    schedule: Schedule
    rounds: int
    boosting: dict[str, Any]
    network_share: float
    sharpness: float
    """Scales the class scores, so that the probabilities hold on other games."""
    graph_weight: float
    sift: bool = False
    """Give the trees few of the rows that the network is sure of."""
    hidden: tuple[int, ...] = (64, 64, 32)


def _for_views(copies: float, examples: int) -> Recipe:
    boosting = {
        "learning_rate": 0.12, "num_leaves": 48, "feature_fraction": 0.4, "max_bin": 63,
        "lambda_l2": copies, "min_data_in_leaf": int(10 * copies + 20),
    }  # fmt: skip
    schedule = Schedule(min(6000, examples // 40), 512, 8e-3, 0.2, 0.1)
    return Recipe(schedule, 80, boosting, 0.5, 0.88, 0.2)


def _for_many_rows(examples: int) -> Recipe:
    boosting = {
        "learning_rate": 0.1, "num_leaves": 100, "feature_fraction": 0.5, "lambda_l2": 5,
        "min_data_in_leaf": 10,
    }  # fmt: skip
    schedule = Schedule(min(20_000, 4000 + examples // 40), 512, 6e-3, 0.0, 0.02)
    return Recipe(schedule, 240, boosting, 0.15, 1.0, 0.35, sift=True)


def _for_few_rows(rows: int, examples: int) -> Recipe:
    copies = examples / rows
    boosting = {
        "learning_rate": 0.06, "num_leaves": 48, "feature_fraction": 0.6,
        "feature_fraction_bynode": 0.5, "lambda_l2": copies,
        "min_data_in_leaf": int(min(12, rows / 300 + 2) * copies),
    }  # fmt: skip
    noise = 0.45 if copies > 4 else 0.2 if copies > 2 else 0.05
    schedule = Schedule(600 + min(3000, examples // 30), 512, 8e-3, noise, min(noise, 0.2))
    sharpness = min(1.0, 0.75 + rows / 100_000)
    share = min(0.4 if copies > 4 else 0.3, rows / 14_000)
    return Recipe(schedule, 160, boosting, share, sharpness, 0.1)


def choose_recipe(rows: int, examples: int, *, exact: bool, effort: float, tuning: bool) -> Recipe:
    """`rows` counts real transitions, `examples` their copies too. `tuning` starts from a base."""
    if not exact:
        recipe = _for_views(examples / rows, examples)
    else:
        recipe = _for_many_rows(examples) if rows >= MANY_ROWS else _for_few_rows(rows, examples)
    if tuning:
        recipe = recipe._replace(schedule=recipe.schedule._replace(rate=1e-3))
    rate = min(0.4, recipe.boosting["learning_rate"] / effort)
    return recipe._replace(
        schedule=recipe.schedule._replace(steps=max(50, int(recipe.schedule.steps * effort))),
        rounds=max(8, int(recipe.rounds * effort)),
        boosting={**recipe.boosting, "learning_rate": rate},
    )
