"""Everything that the separable kernels read and write.

The deviance is a sum over *pieces*, each with one linear predictor: the rows of a binary or Poisson
model, or the factors of an ordinal or multinomial row. *Size* counts parameters, in cells of the
table of limits.
"""

from __future__ import annotations

from statsmodels_prune.search.machine import FloatRows, Floats, IntRows, Ints, Record, record_at

# Tasks: work on the open nodes; tighten the root's model; form the model at the first node's point.
EXPLORE, TIGHTEN, TOUCH = 0, 1, 2
# A column's role in a model. A loose one may stand in for others, so its coefficient says nothing of
# its term. A skipped one is not needed while the loose ones are there. An absent one's term has left.
PLAIN, LOOSE, SKIPPED, ABSENT = 0, 1, 2, 3
# The term of a column that every sub-model has.
FIXED = -1
# Pieces are multiplied in chunks that stay in cache. The length is a whole number of tiles, and an odd
# number of cache lines, so that columns do not compete for a place.
CHUNK = 408


class Model(Record):
    """A quadratic whose tangent planes lie under the deviance, within ranges. One per level of the tree."""

    point: Floats  # where it touches the deviance
    reached: float  # the deviance there
    value: float  # the same, less all that rounding may have added
    score: Floats
    flat: FloatRows  # its curvature, less the reserve
    hessian: FloatRows  # the deviance's own curvature nearby, which only guides
    role: Ints
    lost: Ints  # by separated piece: whether the node may separate it too
    low: Floats  # by piece: the range of its predictor
    high: Floats
    noise: float  # the rounding of a score, per unit of its column
    undecided: int  # the terms whose swings the ranges came from
    flatness: float  # `flat` as a share of `hessian`


class OpenNode(Record):
    """An open node. Only `state`, `fewest` and `most` say which sub-models it has."""

    state: Ints  # as in the block tree
    fewest: int
    most: int
    share: float
    level: int  # of its model
    owns: int  # no other open node uses that model
    price: float  # the deviance that a cell of size is worth
    beta: Floats  # by column: the relaxed estimates
    diagonal: Floats
    extent: Floats  # the recent size of `beta`, which `diagonal` is chosen for


class Workspace(Record):
    # The pieces. Each segment of them has its own two callbacks.
    pieces: int
    x: FloatRows
    y: Floats
    size: Floats
    cases: Floats
    present: Floats  # the same, but 0 for the pieces that are left out
    offset: Floats
    saturated: Floats
    lowest_score: Floats
    highest_score: Floats
    segments: int
    edges: Ints
    evaluate: Ints  # callbacks: eta to loss, slope and weight; each returns its deviance
    flatten: Ints  # callbacks: the swings to the least weights and the ranges
    classes: int
    quadratic: int  # no weight ever changes

    # The columns and terms
    columns: int
    term: Ints
    peak: Floats  # by column: its largest entry
    terms: int
    cost: Floats  # by term: its size
    rank: Ints  # the least rank that it brings
    brings: IntRows  # by term: those that stay if it does, itself too
    bars: IntRows  # and those that then leave
    nulls: int
    separated: int
    null: FloatRows  # vectors that move separated pieces only, each followed by those pieces' moves
    separated_pieces: Ints

    # Rounding
    rounding: float  # of a sum over pieces and columns, relative to its terms
    reserve: float  # the share of each diagonal entry that is set aside to absorb it
    magnitude: float  # of what cancels in the deviance
    largest_offset: float

    # The rule
    limit: Floats  # by size: the deviance to get under; it never rises
    spread: float  # 1 if sizes are not whole numbers, and else 0
    kept_cost: float
    spare_rank: int
    max_terms: int

    # The open nodes, and those that are handed to the block tree
    nodes: OpenNode  # the one at `depth` holds estimates to go back to
    pending: int
    depth: int
    models: Model
    slots: Ints  # by level: its place in `models`; the entry at `depth` is a spare
    handed: int
    batch: int
    handed_state: IntRows
    handed_size: Ints
    budget: int
    work: int
    bounded: int
    renewal_cost: float  # as a multiple of a bound's

    # The current node. Its undecided terms' plain columns come first in `used`, and are `free`.
    sure: Ints
    sure_cost: float
    undecided: int
    listed: Ints  # the undecided terms
    starts: Ints  # where their columns start in `used`
    used: Ints
    width: int
    free: int
    profiled: FloatRows  # a quadratic's curvature and then its half slope, the other columns swept
    height: float  # its value
    inverse: FloatRows  # of `profiled` less the diagonal
    beta: Floats
    diagonal: Floats
    extent: Floats
    # By undecided term
    paid: Floats  # the share of its price that the relaxation pays
    keep: Floats  # what it adds to the bound by staying, price included
    leave: Floats
    surplus: Floats  # what it could add to `leave` with a pull of 1
    squares: Floats  # its estimates' length in the diagonal, squared
    pull: Floats  # how far its estimates are drawn towards 0 when it leaves
    further: Floats  # how much more pull makes it `needed`
    needed: Ints  # whether the node can do only with it
    staying: Floats  # what the node's bound would gain if it stayed
    leaving: Floats
    fewest: int  # the sizes that the bound leaves
    most: int
    gap: float  # how far the bound is under the limit, at the worst size
    room: float  # the same with every size at one price, which is never less
    sag: float  # how far the limits hang under their chord

    # Scratch
    model: Model  # these three go into the callbacks
    first: int
    last: int
    eta: Floats
    loss: Floats
    slope: Floats
    weight: Floats
    least_weight: Floats
    down: Floats  # the swings
    up: Floats
    steps: FloatRows  # the box of tangent points; see `set_edges`
    definite: int  # its inverse is clear of rounding
    chunk: Floats
    products: Floats  # of `chunk` and `steps`
    square: FloatRows
    basis: FloatRows  # the node's null vectors
    open_nulls: int  # how many those are
    streams: FloatRows
    vector: Floats
    step: Floats
    zero: Floats
    order: Ints
    strip: Floats


workspace_at = record_at(Workspace)
