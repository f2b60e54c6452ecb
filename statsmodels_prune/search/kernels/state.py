"""The records that one worker's kernels read and write. docs/search.md has a glossary.

A row has one linear predictor per *channel*: one for binary and Poisson models, one per class for
multinomial ones. Each parameter is a column in one channel. Arrays over rows hold the channels end
to end, and arrays of weights hold the lower triangle of channel pairs.
"""

from __future__ import annotations

from statsmodels_prune.search.machine import FloatRows, Floats, IntRows, Ints, Record, record_at

# A node gives each term one of these states, or the label (>= 0) of a block that must keep a term.
OUT, POOL = -2, -1
# The term of a parameter that every sub-model has.
FIXED = -1
# Tasks.
EXPLORE, MEASURE, ROOT = 0, 1, 2
# Why the kernel came back. STUCK asks for a careful fit of the newest open node.
DONE, PAUSED, FOUND, FULL, STUCK = 0, 1, 2, 3, 4


class Rows(Record):
    """The sample, and its likelihood at the current linear predictors."""

    count: int  # with padding rows of no cases
    channels: int
    y: Floats
    size: Floats
    cases: Floats
    offset: Floats
    saturated: Floats
    lowest_score: Floats  # the range of each row's score
    highest_score: Floats
    nearness: Floats  # 1, or for a far row the square of the factor that would pull it in
    softness: float  # of the wall that stands for a constraint
    family: int  # the address of any record of the family's own
    eta: Floats  # a family's loop turns this into the next two
    score: Floats
    weight: Floats
    spare: Floats  # scratch for the family's loop and gap


class Correction(Record):
    """What a family's gap reads, and then what it writes."""

    rows: Rows
    score: Floats
    weight: Floats
    anchor: Floats
    step: Floats  # of the linear predictors
    dual: Floats  # score - anchor step, clipped into each row's range
    clipped: float  # how much that took, in all
    curvature: float  # step' weight step
    anchor_curvature: float  # step' anchor step


class Design(Record):
    """The columns by parameter, and those of one fit arranged for the passes."""

    rows: Rows
    parameters: int
    column: FloatRows
    channel: Ints
    term: Ints
    is_far: Ints  # the column has a far cell
    width: int  # of the arranged fit
    has_far: int
    streams: FloatRows  # its columns, channel by channel
    positions: Ints  # where each stream is in the fit
    edges: Ints  # where each channel's streams start
    weights: Floats  # `form_gram` turns these into the next
    gram: FloatRows
    work: int  # multiplications so far, roughly
    zero: Floats
    factors: Floats  # scratch, like the next two
    strip: Floats
    sums: FloatRows


class Fit(Record):
    """The fit of every term that a node still allows. One per level of the tree."""

    width: int
    params: Ints
    beta: Floats
    inverse: FloatRows  # a generalised inverse of X' diag(anchor) X
    level: int
    shelf: int  # its place in the solver's `anchors` and `bases`, past those that its ancestors use
    shelved: int  # it has put rows there
    anchor: Floats  # row weights: its own, or an ancestor's
    stale: int  # the inverse must be formed anew
    peak: Floats  # the largest that each diagonal entry has been, which sets its rounding error
    aliases: int  # width less rank, or -1 while unknown
    null: FloatRows  # one vector v with X v = 0 per alias
    murky: int  # they are too rough to tell the rank of a smaller model
    value: float  # the likely smallest deviance, which guides but never prunes
    bound: float  # proved not to exceed the smallest deviance
    reached: float  # a deviance that some coefficients have
    settled: int  # `value` is the smallest deviance, to rounding
    stuck: int  # the last refinement gave up
    # The origin is the nearest ancestor that was refined. `beta` came from it by sweeps alone.
    origin: float  # the minimum of its quadratic model
    travelled: float  # what the sweeps have added to that
    base: Floats  # its offset less eta, its scores and its weights: its own, or an ancestor's
    base_value: float  # its deviance at those scores
    reach: float  # see `rowless_bound`; infinite unless the origin is the converged root


class Restarts(Record):
    """What a search of a likelihood with several maxima has learnt of them."""

    find_minimum: int  # callback on the solver
    most: int  # fruitless restarts for one fit
    allowance: float  # restarts that the search may make however few its fits
    tried: int
    improved: int
    largest_gain: float
    remembered: int
    memory: FloatRows  # the latest few minima, by parameter
    seed: int
    best: Floats  # the coefficients of the current fit's lowest minimum
    some_cases: Floats  # scratch


class Solver(Record):
    """What it takes to fit a model: the family's callbacks and traits, one request, and scratch."""

    rows: Rows
    design: Design
    correction: Correction
    restarts: Restarts
    anchors: FloatRows  # by shelf. Most fits use an ancestor's, so few of these are ever in memory.
    bases: FloatRows
    evaluate: int  # callback on `rows`; returns the deviance
    gap: int  # callback on `correction`; returns the deviance less the value of the dual point
    gram: int  # callback on `design` in place of `form_gram`, or 0
    refine: int  # callback on this record: `find_minimum`, or without concavity `find_lowest_minimum`

    concave: int
    corrects: int  # the family's gap moves the scores; else the dual point is the scores themselves
    relieves: int  # the rows are independent and of one channel, so `relieve_rows` applies
    lends: int  # fits keep their rows for `borrowed_bound`
    first_softness: float
    last_softness: float
    separating: float  # a deviance under this shows complete separation
    noise: float  # the rounding error of a deviance
    precision: float  # without concavity, a decrement this small is convergence
    lowest_limit: float  # that of the largest size
    case_weight: float  # a typical row's cases, or 1 if that is more
    eta_unit: float  # the scale of the linear predictor
    root_slope: float  # at least the length of the root's gradient, in the norm of its inverse
    root_error: float  # at least the relative error of that inverse

    start: Floats  # by parameter: the model of no terms
    worst_start: float  # a fit whose deviance begins this high goes back there
    guess: Floats  # by parameter: where a fit with no ancestor begins

    fit: Fit  # the arguments of `refine`
    limit: float
    tolerance: float
    eta_known: int  # `rows.eta` already goes with the fit's `beta`
    fitted: int  # fits so far

    gradient: Floats  # these three describe the latest Newton step
    direction: Floats
    decrement: float
    rounding: float  # the part of the latest error term that no step could remove

    former_eta: Floats  # scratch from here on
    vector: FloatRows
    factor: FloatRows
    factor_columns: FloatRows


class Catalogue(Record):
    """The free terms. A row of each table of terms holds a count, and then so many terms."""

    count: int
    breadth: Ints  # the number of parameters
    price: Ints  # the least that a term adds to the rank of any candidate
    charge: Floats  # the same for the charge
    effect: Floats  # the charge of one of its parameters
    margins: IntRows
    interactions: IntRows  # the terms that it is a margin of
    rivals: IntRows
    fixed_parameters: int  # those that the rank does not count
    kept_price: int
    kept_charge: float


class Limits(Record):
    """The rule, as tables. See `limit_at`."""

    by_rank: Floats
    by_tick: Floats
    ticks_per_charge: float  # 0 if the charge is the rank
    last_tick: int
    lowered: float  # by what an approximate search has found
    max_rank: int
    max_terms: int
    tested: int  # a term must cost something to drop: see `test_threshold`
    critical: Floats  # by degrees of freedom
    growth: Floats  # by rank and degrees of freedom
    growth_width: int  # 0 if there is no such table


class Stack(Record):
    """The open nodes."""

    count: int
    capacity: int
    state: IntRows
    level: Ints  # the fit that it starts from, or -1
    floor: Ints
    bound: Floats
    share: Floats  # of the whole tree, if every branch halved it
    vouched: int  # the newest has had its careful fit


class Node(Record):
    """The node being worked on."""

    state: Ints  # by term, and last the kept terms as one
    floor: int
    charge: float  # the floor of the charge
    blocks: int
    pooled: int  # the size of the pool
    sure_terms: int  # those alone in their block
    sure_price: int  # theirs and the kept terms', like the next
    sure_charge: float
    undecided: int  # the other terms that it allows
    loose: Ints  # which those are
    members: Ints  # by label: the size of a block
    least_price: Ints  # by label
    least_charge: Floats  # by label
    chosen: Ints  # the terms of the next branch
    trial: Ints  # `state` without the term under test


class Guide(Record):
    """What branching goes by."""

    strength: Floats  # by term: roughly what dropping it costs
    merit: Floats  # its strength alone, for nodes with no fit
    cluster: Ints  # its group of correlated terms, likewise
    gain: Floats  # what it would add to the block being grown
    mark: Ints  # whether it may join that block
    size: int  # the pool's parameters, which the next four describe, given that block's are 0
    positions: Ints
    terms: Ints
    beta: Floats
    variance: Floats
    cost: float  # dropping the chosen terms adds at least this to the quadratic model, if there is no alias
    swept: FloatRows  # a row for each parameter of the block
    factors: Floats  # scratch


class Tree(Record):
    """All of one worker's state."""

    solver: Solver
    terms: Catalogue
    limits: Limits
    stack: Stack
    node: Node
    guide: Guide
    fits: Fit  # by level

    widest: int  # the most parameters that a fit may have
    wide: int  # the complete model cannot guide the search
    telling_width: int  # then, a node of at most so many parameters is fitted even with a pool
    scouting: int  # the nodes are small, so fit them even in a wide problem
    approximate: int  # they are judged by one quadratic model alone, which proves nothing
    tolerance: float  # how well to fit a node that cannot be pruned
    pause_at: int  # come back when the work passes this
    found: int  # the level of the fit that was measured or found


rows_at, correction_at, design_at = record_at(Rows), record_at(Correction), record_at(Design)
solver_at, tree_at = record_at(Solver), record_at(Tree)
