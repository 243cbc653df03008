"""The filter, and the backward pass that gives the gradient of its log likelihood.

    answer      P(correct) = sigmoid(a θ - b)       θ: the mean over the question's skills
    readiness   p = sigmoid(θ·u - r)                u = h / |h| and r = |h| on the slides
    view        θ += fraction × g × p × q           q = sigmoid(c - θ): our ceiling c
    time        variance += ν² × days

A skill's θ is general ability plus the skill's own offset. Each is one row of the state, with an
independent Gaussian. A step is one answer or view, and its links name the rows that it touches,
the general row first. A row of zeros is the prior, so variances are kept as excess over it.
"""

from math import exp, pi, sqrt

from trainrec_state.numeric.arrays import Floats
from trainrec_state.numeric.compiled import inner

# Columns of the state: the Gaussians, a summary of the row's answers for the read-out, and when
# the row was last touched, counted in the learner's answers and in days.
MEAN, EXCESS, FORM, FORM_EXCESS = range(4)
ANSWERS, BALANCE, STREAK, RECENT, SURPRISE, FIRST, RUN, HARDNESS = range(4, 12)
LAST_SCORE, LAST_LOGIT, LAST_DIFFICULTY = range(12, 15)
TURN, DAY, LAST_QUIZ = range(15, 18)
STATE_WIDTH = 18
# Columns of a step. AMOUNT is the score or the fraction, and DIFFICULTY is b or r.
IS_ANSWER, WHEN, AMOUNT, LINKS, DIFFICULTY, DISCRIMINATION, SUPPORT = range(7)
QUIZ_DIFFICULTY, QUIZ_SIZE, QUIZ, CEILING, CHOICE, CHOICE_SLOPE, STEP_WIDTH = range(7, 14)
# Columns of a link.
ROW, GAIN, NEED = range(3)
LINK_WIDTH = 3
# Columns of the dynamics, which have one row for general ability and one for all skills.
PRIOR, DRIFT, ANSWER_NOISE, GAIN_NOISE, FORM_PRIOR, FORM_FADE = range(6)
# What the filter saw at a step. For the read-out, the general row and the mean of the skill rows
# can follow, as they were before it but with the last three columns as distances from this step.
LOGIT, SHRINK, THETA, SPREAD, SUMMARY = range(5)
SEEN_WIDTH = SUMMARY + 2 * STATE_WIDTH
# What it saw at a link. BEFORE is θ for a view, and the count of earlier answers for an answer.
VARIANCE, FORM_VARIANCE, FORM_KEPT, BEFORE, MEAN_AFTER, VARIANCE_AFTER = range(6)
TRACE_WIDTH = 6

# However long a learner is away, we know no less of them than this.
MAX_EXCESS = 1.0
# An answer may be a slip or a guess, so no run of them drives θ beyond what a few can undo.
_LUCK = 0.02


@inner
def forward(
    steps: Floats, links: Floats, dynamics: Floats, state: Floats, seen: Floats, trace: Floats
) -> None:
    """Apply the steps to `state`, with one moment-matching update for each answer."""
    end = 0
    for i in range(len(steps)):
        start, end = end, end + int(steps[i, LINKS])
        own = int(links[start, ROW])
        share = 1.0 / max(end - start - 1, 1)
        is_answer, amount, turn = steps[i, IS_ANSWER] > 0, steps[i, AMOUNT], state[own, ANSWERS]
        theta = spread = 0.0
        for column in range(SUMMARY, seen.shape[1]):
            seen[i, column] = 0.0
        for j in range(start, end):
            row, tier = int(links[j, ROW]), min(j - start, 1)
            weight = share if tier else 1.0
            days = max(steps[i, WHEN] - state[row, DAY], 0.0) if state[row, DAY] else 0.0
            state[row, DAY] = steps[i, WHEN]
            state[row, EXCESS] = min(state[row, EXCESS] + dynamics[tier, DRIFT] * days, MAX_EXCESS)
            kept = 1.0 / (1.0 + dynamics[tier, FORM_FADE] + days)
            state[row, FORM] *= kept
            state[row, FORM_EXCESS] *= kept * kept
            trace[j, VARIANCE] = dynamics[tier, PRIOR] + state[row, EXCESS]
            trace[j, FORM_VARIANCE] = dynamics[tier, FORM_PRIOR] + state[row, FORM_EXCESS]
            trace[j, FORM_KEPT] = kept
            trace[j, BEFORE] = state[row, MEAN] + tier * state[own, MEAN]
            if is_answer:
                theta += weight * (state[row, MEAN] + state[row, FORM])
                spread += weight * weight * (trace[j, VARIANCE] + trace[j, FORM_VARIANCE])
            else:
                theta += links[j, NEED] * trace[j, BEFORE]
            if is_answer and seen.shape[1] > SUMMARY:
                summary = SUMMARY + tier * STATE_WIDTH
                for column in range(TURN):
                    seen[i, summary + column] += weight * state[row, column]
                if state[row, ANSWERS]:
                    seen[i, summary + TURN] += weight * (turn - state[row, TURN])
                    is_same_quiz = steps[i, QUIZ] == state[row, LAST_QUIZ]
                    seen[i, summary + LAST_QUIZ] += weight * is_same_quiz
                seen[i, summary + DAY] += weight * days

        slope = steps[i, DISCRIMINATION]
        # Averaging a sigmoid over a Gaussian flattens it by about this factor (MacKay).
        shrink = 1.0 / sqrt(1.0 + pi / 8 * slope * slope * spread)
        logit = min(max(shrink * (slope * theta - steps[i, DIFFICULTY]), -30.0), 30.0)
        chance = 1.0 / (1.0 + exp(-logit))
        seen[i, LOGIT], seen[i, SHRINK] = logit, shrink
        seen[i, THETA], seen[i, SPREAD] = theta, spread

        for j in range(start, end):
            row, tier = int(links[j, ROW]), min(j - start, 1)
            if is_answer:
                load = (share if tier else 1.0) * slope * shrink
                pull, form_pull = load * trace[j, VARIANCE], load * trace[j, FORM_VARIANCE]
                error = _LUCK + (1.0 - 2.0 * _LUCK) * amount - chance
                information = chance * (1.0 - chance)
                # Practice teaches less with each answer, so a long run cannot climb for ever.
                state[row, MEAN] += pull * error + links[j, GAIN] / (1.0 + state[row, ANSWERS])
                state[row, FORM] += form_pull * error
                state[row, EXCESS] += dynamics[tier, ANSWER_NOISE] - pull * pull * information
                state[row, FORM_EXCESS] -= form_pull * form_pull * information
                trace[j, BEFORE] = answers = state[row, ANSWERS]
                sign, difficulty = 2.0 * amount - 1.0, steps[i, DIFFICULTY]
                state[row, ANSWERS] += 1.0
                state[row, BALANCE] += sign
                state[row, STREAK] = sign + state[row, STREAK] * (state[row, STREAK] * sign > 0)
                state[row, RECENT] += 0.25 * (sign - state[row, RECENT])
                state[row, SURPRISE] += 0.05 * (error - state[row, SURPRISE])
                state[row, FIRST] += error * (answers == 0)
                state[row, RUN] = 1.0 + state[row, RUN] * (state[row, TURN] == turn - 1)
                state[row, HARDNESS] += (difficulty - state[row, HARDNESS]) / (answers + 1)
                state[row, LAST_SCORE], state[row, LAST_LOGIT] = sign, logit
                state[row, LAST_DIFFICULTY], state[row, TURN] = difficulty, turn
                state[row, LAST_QUIZ] = steps[i, QUIZ]
            else:
                room = 1.0 / (1.0 + exp(trace[j, BEFORE] - steps[i, CEILING]))
                gain = amount * links[j, GAIN] * chance * room
                state[row, MEAN] += gain
                if j == start + 1:
                    state[row, MEAN] += steps[i, CHOICE] + steps[i, CHOICE_SLOPE] * trace[j, BEFORE]
                state[row, EXCESS] += dynamics[tier, GAIN_NOISE] * gain * gain
            trace[j, MEAN_AFTER] = state[row, MEAN]
            trace[j, VARIANCE_AFTER] = dynamics[tier, PRIOR] + state[row, EXCESS]


@inner
def backward(
    steps: Floats,
    links: Floats,
    seen: Floats,
    trace: Floats,
    later: Floats,
    by_step: Floats,
    by_link: Floats,
) -> None:
    """The gradient and a curvature for each parameter of each step and link, variances held fixed.

    `by_step` takes them for the difficulty and the log discrimination, and `by_link`
    for the gain and the need. `later` starts as zeros and holds what later answers say of each row:
    the gradient of its mean and of its form, their information, and its overlap with later gains.
    """
    start = len(links)
    for i in range(len(steps) - 1, -1, -1):
        start, end = start - int(steps[i, LINKS]), start
        own = int(links[start, ROW])
        share = 1.0 / max(end - start - 1, 1)
        amount, shrink, slope = steps[i, AMOUNT], seen[i, SHRINK], steps[i, DISCRIMINATION]
        chance = 1.0 / (1.0 + exp(-seen[i, LOGIT]))
        information = chance * (1.0 - chance)
        is_answer = steps[i, IS_ANSWER] > 0
        gradient, curvature = (amount - chance, information) if is_answer else (0.0, 0.0)
        for j in range(start, end):
            row = int(links[j, ROW])
            if is_answer:
                exposure = 1.0 / (1.0 + trace[j, BEFORE])
            else:
                room = 1.0 / (1.0 + exp(trace[j, BEFORE] - steps[i, CEILING]))
                exposure = amount * chance * room
            # Gains with no answer between them move together, which the overlap allows for.
            stiffness = exposure * later[row, 2] + 2.0 * later[row, 3]
            by_link[j, 0], by_link[j, 1] = exposure * later[row, 0], exposure * stiffness
            if is_answer or links[j, GAIN] != 0:
                later[row, 3] += exposure * later[row, 2]
            if is_answer:
                load = (share if j > start else 1.0) * slope * shrink * information
                gradient -= load * later[row, 0] * trace[j, VARIANCE]
                gradient -= load * later[row, 1] * trace[j, FORM_VARIANCE]
            else:
                gain = exposure * links[j, GAIN]
                pull, firmness = gain * later[row, 0], gain * links[j, GAIN] * stiffness
                gradient += pull * (1.0 - chance)
                curvature += firmness * (1.0 - chance) ** 2
                feedback = -pull * (1.0 - room)
                if j == start + 1:
                    feedback += later[row, 0] * steps[i, CHOICE_SLOPE]
                later[row, 0] += feedback
                if j > start:
                    later[own, 0] += feedback

        by_step[i, 0], by_step[i, 1] = -gradient * shrink, curvature * shrink * shrink
        lever = slope * shrink * seen[i, THETA] - seen[i, LOGIT] * (1.0 - shrink * shrink)
        by_step[i, 2], by_step[i, 3] = gradient * lever, curvature * lever * lever
        for j in range(start, end):
            row = int(links[j, ROW])
            if is_answer:
                load = (share if j > start else 1.0) * slope * shrink
                evidence = load * load * information
                carried = 1.0 - evidence * trace[j, VARIANCE]
                later[row, 0] += gradient * load
                later[row, 1] += gradient * load
                later[row, 2] = later[row, 2] * carried * carried + evidence
                later[row, 3] *= carried
            else:
                before = trace[j, BEFORE]
                by_link[j, 2], by_link[j, 3] = gradient * before, curvature * before * before
                later[row, 0] += gradient * links[j, NEED]
                if j > start:
                    later[own, 0] += gradient * links[j, NEED]
            later[row, 1] *= trace[j, FORM_KEPT]
