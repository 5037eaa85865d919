"""The actor-critic's tuning constants, each with its reason. Users' choices are in `settings`."""

from typing import NamedTuple


class Pace(NamedTuple):
    """How boldly the actor follows one kind of experience."""

    divergence: float  # times the setting
    sparsity: float  # times the setting
    settling: float  # the power of the step size's square by which the divergence falls too
    search: int = 1  # times `SEARCH_WORK`


EPISODES = Pace(divergence=1.0, sparsity=1.0, settling=0.0)
ROLLOUTS = Pace(divergence=8.0, sparsity=0.6, settling=1.0)  # they are less noisy
TOTALS = Pace(divergence=8.0, sparsity=1.5, settling=1.0, search=3)  # rollouts to an episode's end
STANDINGS = Pace(divergence=2.0, sparsity=1.0, settling=0.0)  # of episodes that pay at the end
IMITATION = Pace(divergence=15.0, sparsity=2.5, settling=0.0, search=10)

# Playing

# The chances of a random step at an episode's start, and after a random step. Stretches of them
# lead to states that the policy would miss.
OPENING, LONGER = 0.5, 0.7
OTHERS = 3  # actions that a drawn one is compared with, so that learning's cost has a bound
SURE = 0.15  # where the other actions are less likely than this in all, some steps keep none

# Batches

# A batch ends at its number of episodes or of steps. Both grow by a share of what came before, so
# that training longer also lowers the noise.
EPISODE_SHARE, STEP_SHARE = 1 / 8, 1 / 30
FEWEST_STEPS, MOST_STEPS = 4000, 20_000
MOST_BYTES = 64 << 20  # of its states' graphs; learning takes several times as much
PROBE_BYTES = 16 << 20  # of the probes that are kept
# Probes compare a chosen action with a random one. They show what a feature does where the policy
# is sure. A batch takes about `PROBES`, and at least a share of its steps.
PROBES, LEAST_PROBED = 300, 0.05
KEPT_PROBES = 700  # of earlier batches, against swings back to a policy that was left behind
RENEWALS = 20  # the newest batch has at least one in so many of those

# Total costs

GRADES = 3  # so many different last rewards are a score, and not just a win or a loss
RIVALS = 10  # episodes share a start, where only the end pays

# Imitation

SURE_PUPIL = 0.05  # as `SURE`, of the teacher's action
SOFTENING = 0.2  # of the weights after it, which are else too large for rewards to overturn

# Paired rollouts

EPISODES_A_TASK = 4  # at least, since each task has a fixed cost
PAIRS, CERTAIN_PAIRS = 20, 50  # for each episode; the second where one rollout does for each
ATTEMPTS = 4  # at finding that many whose actions make a difference
FEW_CHOICES = 64  # an episode; with more, further attempts cost more than they gain
LEAST_DOUBT = 0.05  # added to the chance that two draws differ, so that every state may be chosen
ANY_RIVAL = 0.5  # the share of rivals that are drawn evenly, and not by the policy
MOST_TRIED = 30_000  # numbers for each pair, in trying which actions lead to the same state
POWER = 0.5  # of a difference of returns, so that the choices with small stakes are learnt too
PAIR_STEPS = 4  # a pair counts as so many played steps in the divergence
MARGIN = 4.0  # a pair that the scores rank rightly by more than about this needs no more patterns
REPEATS = 0.25  # a pair that is drawn n times has its features and advantage times n to this power
PAIRS_A_PROBE = 6
EPISODE_STEPS = 400  # at most, of episodes in lanes, once they have met a reward
LANES = 1024  # pairs of rollouts that are played at once
LARGEST_GRAPH = 256 << 10  # in bytes; lanes of larger ones would fill the memory
TRIALS, TRIAL_STEPS = 4, 160  # a new policy meets the best in so many episodes a start, or steps
TRIAL_TASKS = 16  # of a batch's

# The search for rare rewards

TRIES = 200  # steps for each of at least 20 episodes; half that in a world with only `sample`
SEARCHED_VERTICES = 300_000  # in the graphs of all its steps there, so large worlds get fewer
SEARCH_INTERVAL = 20  # episodes between searches there, which doubles when one finds nothing
REMEMBERED = 100  # episodes, whose rewards say which are rare
REHEARSALS, SLACK = 60, 4  # episodes from a way's states, and their steps beyond its own

# The critic

FLAT = 30  # rewards that lie so many times nearer to each other than to 0 get a warning
SWEEPS = 15  # of regression on the λ-returns of the last values
CRITIC_NOISE = 2.0  # over the prior variance of a standardised feature's weight
CRITIC_PATTERNS = 60
WAVES = 128  # random Fourier features, for a Gaussian kernel beside the linear one
STEPS_A_WAVE = 20  # at least, or the waves would fit the noise
SEARCHED_SHARE, FEWEST_SEARCHED = 4, 500  # its search looks at one in so many states, or at these

# The actor's step

LAG = 0.7  # of the advantages' spread is remembered, so that mere noise is not taken for a signal
OUTLIER = 3.0  # the most by which a remembered spread exceeds those before and after it
NOISE = 10.0  # of an advantage, over the prior variance of a feature's effect on it
# The probes' shares in the curvature: small against the gradient, which must be free to act in rare
# states, and larger against the penalty, which would else erase the reasons to avoid an action.
AGAINST_GRADIENT, AGAINST_PENALTY = 0.003, 0.05
HALVING = 10.0  # the step size falls as 1 / sqrt(1 + updates / HALVING)
PRACTICE_UPDATES = 10  # practice takes up that schedule here
ENTROPY = 0.02  # its first weight beside the advantages, which falls as the square of the step size
# A weight pays GROWTH ** size · (FIXED · its feature's scale + NOISY · its gradient's noise).
FIXED, NOISY, GROWTH = 0.00005, 0.12, 1.35
SAME = 0.999  # the squared cosine above which two features count as one

# The search for patterns

SEARCH_WORK = 100  # vertices that it may look at for each step played, up to `FEWEST_STEPS` a batch
NEW, SIMPLER = 20, 60  # features that it adds for what they explain, and for being cheap

# The policy that is played

AVERAGED = 6  # the last policies, whose mean is steadier than any one
PRUNING_DIVERGENCE = 0.004  # the most by which dropping patterns moves it
PRUNING_CHANGE = 1.0  # the most by which a difference of scores moves, however rare the state
PRUNING_PREFERENCE = 1.5  # for dropping a pattern, for each unit of its size
