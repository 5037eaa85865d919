"""The tuning constants of the search for patterns, each with its reason."""

# Drawing candidates

SAMPLE_VERTICES, FEWEST_SAMPLED = 3000, 30  # the vertices and examples that tell patterns apart
MOST_VERTICES = 20_000  # but larger graphs get fewer examples
AT_ONCE, IN_CACHE = 4_000_000, 50_000  # values of patterns on them that are held, and measured
TRIED, KEPT = 900, 220  # patterns in a round of extension
VARIED, SHORT = 600, 2.5  # variants of known patterns, and the size of a part that is put in
STARTS = 64  # first factors; each is screened with every candidate
TEMPERATURE = 0.7  # of the draw, in units of cost
# What a pattern costs: a label 1, and the rest about as much as it is rarer in a good policy.
ANY_COST, NEGATION_COST, THRESHOLD_COST = 0.5, 1.5, 2.5
STEP_COST, CLOSURE_COST, COMPARISON_COST, FACTOR_COST = 1.0, 1.5, 0.7, 0.3  # added by an extension
CHAIN_COST = 1.1  # the same
ARGUMENT_COST = 1.2  # of a label or number of an action's argument, at the action's own vertex
AMOUNTS = 12  # the cheapest patterns in the unit of the numbers are subtracted from the others
KNOWN_COST = 0.2  # of a unit of size in a part of the policy, so that what is useful is built upon

# Selecting among them

SHORTLIST = 150  # of the screened features get a closer look
RIDGE = 20.0  # a feature is not trusted on the word of fewer examples than about this
DISCOUNT, PRICE = 0.8, 0.3  # what each unit of size takes from a squared z-score: a share, a sum
LEAST_WORTH = 1.5  # what must be left of it
ROUNDING = 1e-20  # a column whose squares sum to less is what rounding left of zeros
