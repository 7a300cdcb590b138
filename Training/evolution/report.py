"""What a search leaves: its best few beside Table 1's six and the random search, and fitness by generation."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from LungNoduleSegLib.networks.chromosome import TABLE_1

from ..reports import markdown_table
from .fitness import Judge
from .search import Generation, ranked

_BEST_FEW = 3


def report(history: list[Generation], drawn: Generation, judge: Judge) -> str:
    """The best of many noisy trials is flattered, so the leaders are trained once more from another seed."""
    genetic = ranked(history)
    named = {f"Genetic search, no. {n + 1}": chromosome for n, (chromosome, _) in enumerate(genetic[:_BEST_FEW])}
    named |= {"Random search, no. 1": ranked([drawn])[0][0]} if drawn else {}
    named |= {f"Table 1: {name}": chromosome for name, chromosome in TABLE_1.items()}
    chromosomes = list(named.values())
    again = replace(judge, recipe=replace(judge.recipe, seed=judge.recipe.seed + 1))(chromosomes)

    leaders = [
        [name, named[name].outline, f"{trial.parameters:,}", f"{first:.3f}", f"{second:.3f}"]
        for name, trial, first, second in zip(named, judge.trials(chromosomes), judge(chromosomes), again, strict=True)
    ]
    searches = [
        [name, len(scores), f"{max(scores):.3f}", f"{np.mean(scores):.3f}", f"{np.std(scores):.3f}"]
        for name, tried in (("Genetic", genetic), ("Random", drawn))
        if (scores := [score for _, score in tried])
    ]
    means = ", ".join(f"{np.mean([score for _, score in generation]):.3f}" for generation in history)
    parts = [
        markdown_table(["Candidate", "Stages", "Parameters", "Fitness", "From another seed"], leaders),
        markdown_table(["Search", "Networks trained", "Best", "Mean", "Deviation"], searches),
        f"Mean fitness by generation: {means}.",
        f"Winner: `{genetic[0][0]}`",
    ]
    return "\n\n".join(parts)


def plot(history: list[Generation], drawn: Generation) -> Figure:
    numbers = np.arange(1, len(history) + 1)
    scores = np.array([[score for _, score in generation] for generation in history])
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(np.repeat(numbers, scores.shape[1]), scores.ravel(), ".", color="0.7", label="candidates")
    axes.plot(numbers, scores.mean(axis=1), "o-", label="mean")
    axes.plot(numbers, np.maximum.accumulate(scores.max(axis=1)), "o-", label="best so far")
    if drawn:
        best = [max(score for _, score in drawn[: len(ranked(history[:n]))]) for n in numbers]
        axes.plot(numbers, best, "s--", label="best of as many random networks")
    axes.set(xlabel="Generation", ylabel="Fitness")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    return figure
