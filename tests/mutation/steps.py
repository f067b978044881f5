# SPDX-License-Identifier: GPL-2.0
"""Chooses, by the measured coverage, the steps of our jobs to try a mutant on."""
from collections import Counter
from dataclasses import dataclass

import results
from jobs import Job, counted_jobs


@dataclass(eq=False)
class Step:
    """One command line of a job, in a guest of its own"""
    job: Job
    number: int
    seconds: int
    ran: set

    @property
    def name(self):
        return f"{self.job.name}.{self.number + 1}"


def measured_steps():
    for job in counted_jobs():
        result = results.load(job.name)
        for step in result["steps"] if result else ():
            if not step["passed"] or step["command"] not in job.steps:
                continue
            ran = {(file, results.follow(result, file, line))
                   for part in (result["boot_ran"], step["ran"])
                   for file, lines in part.items() for line in lines}
            yield Step(job, job.steps.index(step["command"]),
                       result["boot_seconds"] + step["seconds"], ran)


class Chooser:
    def __init__(self):
        self.steps = list(measured_steps())
        self.runners = Counter(place for step in self.steps for place in step.ran)
        self.code = {(file, results.follow(result, file, line))
                     for result in results.load_all() for file, line, *_ in result["lines"]}

    def promise(self, step, mutant, tried):
        """High if the step runs, in little time, code near the mutant that few others do."""
        rarity = sum((1 if line in mutant.function_lines else 0.05) / self.runners[file, line]
                     / (1 + 4 * tried[file, line])
                     for file, line in step.ran if file == mutant.file)
        # Only the debug kernel asserts that locks are held, or looks for leaks.
        checked = mutant.kind.startswith("dropped") and step.job.kernel == "debug"
        return rarity * (4 if checked else 1) / (step.seconds + 10)

    def choose(self, mutant, budget):
        # gcov does not count every line of a statement.
        line = next((line for line in range(mutant.line, mutant.function_lines.start, -1)
                     if (mutant.file, line) in self.code), mutant.line)
        covering = [step for step in self.steps if (mutant.file, line) in step.ran]
        chosen, tried = [], Counter()
        while covering:
            if not chosen and (mutant.kind == "inverted test" or mutant.file.startswith("prov")):
                step = min(covering, key=lambda step: step.seconds)
            else:
                step = max(covering, key=lambda step: self.promise(step, mutant, tried))
            chosen.append(step)
            tried.update(step.ran)
            budget -= step.seconds
            covering = [other for other in covering if other is not step
                        and (other.seconds <= budget or len(chosen) < 2)]
        return chosen
