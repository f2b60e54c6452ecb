"""The constants of speed. With a concave likelihood, no value here can make a result wrong."""

# Passes. Rows that stay in cache while every pair of columns visits them, and columns that memory can
# stream at once.
CHUNK, STREAMS = 512, 8
# Work is counted in multiplications. These price a row's likelihood, a term's part in a node or a branch,
# and a pair's part in a branch.
ROW_WORK, TERM_WORK, PAIR_WORK = 16, 80, 8

# Newton's method gives up after so many steps, or so many that gain nothing. A far row on its way out
# takes a few dozen of the second kind.
MAX_STEPS, MAX_IDLE_STEPS = 300, 40
# An inverse is formed anew after this many steps, or when a step leaves this share of the decrement.
MAX_AGE, SLOW_PROGRESS = 4, 0.5
# Or when the rows disagree with it by this share of the decrement, plus rounding. A step alone, with
# no dual point to go with it, can bear much more.
WORN, WORN_ROUNDING, WORN_WITHOUT_PROOF = 1e-5, 1e-13, 0.3
# Or when sweeps have cancelled all but this share of a variance.
CANCELLATION = 1e-6
# Or, once a step gains less than the second, for a node with this much slack: many descendants go by it.
WIDE_SLACK, LAST_GAIN = 10.0, 1.0
# With no dual point, only the gradient proves anything. From this decrement on, a new inverse removes it.
HOME_STRETCH = 1e-5
# A stale inverse makes steps too short, so they are lengthened, up to this many times.
LONGEST_STEP = 4.0
# A step that fails is cut by this factor, down to the shortest.
BACKTRACK, SHORTEST_STEP = 0.3, 1e-30
# A small step that gains this many times its promise is on a separated tail, and is stretched.
TAIL_GAIN, TAIL_SURPRISE, TAIL_STRETCH = 0.01, 1.2, 2.5
# The least anchor weight of a case, which keeps the Gram matrix of separated rows invertible.
LIGHTEST = 1e-14
# A wall stiffens by this factor at each stage.
STIFFENING = 30.0

# Dual points. With more than this clipped from the scores, the error term is too large to be worth a pass.
HOPELESS_CLIPPING = 1e-8
# An error term above the first is solved away, while each try leaves less than this share of it.
BEARABLE_ERROR, POLISHED_SHARE = 0.2, 0.1
# A score moves at most so many times its weight. Beyond that the gap would cost more than the clipping.
LONGEST_MOVE = 1e8
# A row is relieved if it is clipped by more than the first, or adds the second to the gap through an
# anchor weight of so many times its own.
CLIPPED_ROW, COSTLY_ROW, OVERWEIGHT = 1e-12, 0.01, 100.0
# Relief is tried a few times, for a few rows, if the limit is still in reach after so many times the gain.
MAX_RELIEFS, RELIEVED_ROWS, RELIEVED_SHARE, RELIEF_CAUTION = 3, 8, 0.02, 2.0
# A row with more leverage than this carries a direction alone, and keeps its weight.
MOST_LEVERAGE = 0.999

# Past these, the inherited bounds lose too much: the drift of a log weight, and a rise as a share of the
# deviance.
ROWLESS_RANGE, BORROWING_RANGE = 0.8, 0.025
# A borrowed bound will do if it is this near its prediction, plus a share of the slack up to a cap.
BORROWED_LOSS, BORROWED_SHARE, BORROWED_CAP = 0.4, 0.1, 20.0
# The smallest deviance tends to lie this share of the way from that bound to the prediction.
BORROWED_GUESS = 0.3
# A side is foreseen with a move that promises so many times the slack, plus this much.
AIM_FACTOR, AIM_MARGIN = 1.1, 0.1
# A fit with no ancestor starts this share of the way to the last such fit, unless that ended so far under
# its limit that it was near separation.
WARM_SHARE, WARM_DEPTH = 0.7, 15.0
# How well to know the deviance of a node that cannot be pruned. Under a size limit, one whose deviance is
# far below even the lowest limit gets this share of the squared distance more.
ROUGH_TOLERANCE, DEEP_TOLERANCE = 0.05, 0.006

# Without concavity, a fit whose next step gains less than this is taken to gain so many times that in all.
FINE_TOLERANCE, GAINS_TO_COME = 0.01, 20.0
# It is tried from other starts if it misses its limit by less than this, plus so many times the most
# that a restart has gained. To count, one must gain the third.
CLOSE_CALL, WIDENING, NEW_MINIMUM = 6.0, 2.0, 0.02
# It prunes only if it passes the limit by this share of that gain.
DISTRUST = 0.5
# It gets so many restarts times the share that have succeeded, which starts at one in the second.
RESTARTS_PER_HOPE, PRIOR_RESTARTS = 400.0, 20
# A search may make the restarts that this much work pays for, and then so many for each fit.
RESTARTS_WORK, RESTARTS_PER_FIT = 8e6, 0.5
# A start is a remembered minimum, or the best so far: made up to e^2 times as steep and jittered, cut
# to at most this share, or refitted without up to so many rows.
MEMORY, STEEPEST_START, JITTER, FLATTEST_START, MOST_GIVEN_UP = 8, 2.0, 0.7, 0.1, 4

# Branching. The variance of a coefficient that other columns can stand in for.
UNIDENTIFIED = 1e4
# The least slack, and the least cost of keeping a term, that it reckons with.
LEAST_SLACK, LEAST_COST = 1e-3, 1e-6
# Under a size limit, a place is worth this much of an even share of the slack.
PLACE_WORTH = 0.7
# A block grows until dropping it costs so many parameters' worth, or so many times the slack.
BLOCK_WORTH, BLOCK_OVERSHOOT = 5.0, 1.05
# A subtree grows about e-fold per price of slack. One more term must shrink the dropping side by this
# much of the keeping side, or it is not worth the splitting that it will need later.
WORTHWHILE = 0.15
# An old block is split first if its strongest term is worth so many new blocks.
SPLIT_FIRST = 2.0
# Pairs are looked for unless one term costs this many times a block's aim, and must beat it by this factor.
STRONG_ALONE, PAIR_ADVANTAGE = 1.3, 1.5
# Strength beyond the slack only breaks ties. A term that joins a block forfeits this share of its own.
TIE_BREAK, FORFEIT = 1e-3, 0.5
