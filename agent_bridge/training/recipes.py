"""How hard to fit an encoder, by kind and amount of data. Chosen on the training recordings."""

from typing import Any, NamedTuple

from agent_bridge.training.fitting import Schedule

MANY_ROWS = 75_000
_BASE_WORTH_ROWS, _BASE_WORTH_VIEWED_ROWS = 4000, 14_000
"""With so many new rows, the base's trees count half. They know real views, which logs lack."""
_LEAST_BASE_SHARE = 0.15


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
    informed: dict[str, Any] | None = None
    """If given, queries that tell his reach get trees of their own, with these changes."""
    base_share: float = 0.0
    """How much the base's trees count. The new ones make up the rest."""


def _for_views(copies: float, examples: int) -> Recipe:
    boosting = {
        "learning_rate": 0.12, "num_leaves": 48, "feature_fraction": 0.4, "max_bin": 63,
        "lambda_l2": copies, "min_data_in_leaf": int(10 * copies + 20),
    }  # fmt: skip
    schedule = Schedule(min(5000, examples // 70), 512, 8e-3, 0.2, 0.15)
    return Recipe(schedule, 80, boosting, 0.45, 0.88, 0.2)


def _for_many_drill_rows(examples: int) -> Recipe:
    boosting = {
        "learning_rate": 0.1, "num_leaves": 100, "feature_fraction": 0.5, "lambda_l2": 5,
        "min_data_in_leaf": 10,
    }  # fmt: skip
    schedule = Schedule(min(16_000, 4000 + examples // 60), 512, 6e-3, 0.0, 0.02)
    return Recipe(schedule, 240, boosting, 0.15, 1.0, 0.35, sift=True)


def _for_many_match_rows(examples: int) -> Recipe:
    boosting = {
        "learning_rate": 0.13, "num_leaves": 80, "feature_fraction": 0.35, "lambda_l2": 5,
        "min_data_in_leaf": 30,
    }  # fmt: skip
    schedule = Schedule(min(10_000, examples // 50), 512, 6e-3, 0.1, 0.1)
    return Recipe(schedule, 120, boosting, 0.3, 0.95, 0.1, informed={"num_leaves": 64})


def _for_few_rows(rows: int, examples: int, *, matches: bool) -> Recipe:
    copies = examples / rows
    boosting = {
        "learning_rate": 0.06, "num_leaves": 48, "feature_fraction": 0.6,
        "feature_fraction_bynode": 0.5, "lambda_l2": copies,
        "min_data_in_leaf": int(min(12, rows / 300 + 2) * copies),
    }  # fmt: skip
    noise = 0.45 if copies > 4 else 0.2 if copies > 2 else 0.05
    schedule = Schedule(600 + min(3000, examples // 30), 512, 8e-3, noise, min(noise, 0.2))
    sharpness = min(1.0, 0.75 + rows / 100_000)
    share = rows / 14_000
    if not matches:
        return Recipe(schedule, 160, boosting, min(share, 0.08), sharpness, 0.1)
    schedule = schedule._replace(steps=schedule.steps // 2, noise=max(noise, 0.15), decay=0.2)
    informed = {"learning_rate": 0.055, "num_leaves": 24, "lambda_l2": 3, "min_data_in_leaf": 20}
    return Recipe(schedule, 160, boosting, min(share, 0.25), sharpness, 0.1, informed=informed)


def _on_a_base(recipe: Recipe, rows: int, *, exact: bool) -> Recipe:
    """The fewer the rows, the more is left as it was."""
    share = 1 / (1 + rows / (_BASE_WORTH_ROWS if exact else _BASE_WORTH_VIEWED_ROWS))
    if share < _LEAST_BASE_SHARE:
        return recipe
    if exact:
        steps, rounds, noise = 0.7 * (1 - share), 0.65 * (1.3 - share), 0.2
    else:
        steps, rounds, noise = min(1, 2 * (1 - share)), min(1, 1.8 * (1.15 - share)), 0.12
    schedule = Schedule(
        int(steps * recipe.schedule.steps), recipe.schedule.batch, 3e-3 * (1.2 - share), noise, 0.1
    )
    return recipe._replace(
        schedule=schedule,
        rounds=int(rounds * recipe.rounds),
        boosting={**recipe.boosting, "num_leaves": int(16 + 32 * (1 - share))},
        informed=recipe.informed and {**recipe.informed, "num_leaves": 16},
        network_share=max(recipe.network_share, 0.2),
        sharpness=max(recipe.sharpness, 0.9),
        base_share=share,
    )


def choose_recipe(
    rows: int, examples: int, *, exact: bool, matches: bool, tuning: bool, effort: float
) -> Recipe:
    """`rows` counts real transitions, `examples` their copies too. In `matches` the players'
    types differ, and `tuning` starts from a base.
    """
    if not exact:
        recipe = _for_views(examples / rows, examples)
    elif rows < MANY_ROWS:
        recipe = _for_few_rows(rows, examples, matches=matches)
    else:
        recipe = _for_many_match_rows(examples) if matches else _for_many_drill_rows(examples)
    recipe = _on_a_base(recipe, rows, exact=exact) if tuning else recipe

    def quicker(options: dict[str, Any]) -> dict[str, Any]:
        return {**options, "learning_rate": min(0.4, options["learning_rate"] / effort)}

    return recipe._replace(
        schedule=recipe.schedule._replace(steps=max(50, int(recipe.schedule.steps * effort))),
        rounds=max(8, int(recipe.rounds * effort)),
        boosting=quicker(recipe.boosting),
        informed=recipe.informed and quicker({**recipe.boosting, **recipe.informed}),
    )
