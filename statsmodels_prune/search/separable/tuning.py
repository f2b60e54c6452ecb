"""The constants of speed. None of them can make a result wrong."""

# A bound tries at most so many diagonals, and stops once one closes less than this share of the gap.
ROUNDS, STALLED = 3, 0.15
# How far the diagonal keeps from singularity, in prices.
BARRIER = 0.05
# A column takes at most this share of the curvature that is left, so that the first do not starve the rest.
GREED = 0.4
# A coefficient at 0 may soon leave it, so its diagonal is chosen as if it were this many standard errors out.
STIR = 0.3
# The smallest diagonal as a share of the curvature, and what it is multiplied by while it is too large.
THINNEST, RETREAT = 1e-9, 0.7
# A price of 0 would leave the relaxation nothing to scale by.
LEAST_PRICE = 1e-3
# The relaxation is solved to within this much deviance, with an exact solve after every so many passes.
CLOSE, PASSES, MAX_PASSES = 0.03, 6, 24

# A leaving term is charged up to this many prices more than a staying one.
USEFUL_SURPLUS = 0.3
# A new range passes each end of its piece's swing by this distance, and by this share of the swing.
LEEWAY, SWING_LEEWAY = 0.12, 0.05
# A piece that left a range made for this node gets this share more, and again for each long swing's length.
# It may carry a column alone, and its swing then grows as fast as its curvature falls.
STRAY_LEEWAY, LONG_SWING, MOST_GROWTH = 0.1, 5.0, 1000.0
# A new model touches where it loses at most this share of the gap, after at most so many Newton steps.
NEAR_ENOUGH, MAX_STEPS = 0.04, 12
# A column's curvature in the next model is expected to be at least this share of the deviance's.
FLATTEST = 1e-4
# A new model must promise this share of the gap, plus this much deviance for each e-fold of its cost.
WORTH_OF_GAP, WORTH_OF_COST = 0.05, 0.1
# Shorter swings are expected to recover this share of what flatness costs.
STEEPENING = 0.3
# A node gets at most so many new models between decisions, while each moves its gap by this share.
MAX_RENEWALS, STILL_MOVING = 6, 0.2

# Either side of a branch gains about this many prices just because the others' diagonal can then grow.
RELIEF = 0.15
# A side is taken to close at once if it is expected to gain this many times the room.
SURE_TO_CLOSE = 2.0
# The sizes are split, and not a term, if the limits hang under their chord by this share of the gap.
SAGGING = 0.3
