"""Look for false proofs in searches of nasty simulated data, against `oracle`.

python tests/fuzzer.py --searches 20000
"""

import argparse
import sys
import time
import traceback
import warnings
from collections import Counter
from itertools import combinations, count, takewhile
from types import SimpleNamespace

import numpy as np
import oracle
import pandas as pd
from enumeration import FAMILIES, expectations, prune, random_options

# These have no proof to check, and no oracle, but must not crash.
UNPROVED = ["cauchy", "ordinal-cauchy", "poisson-exp"]
FAULTS = ["none", "outliers", "near copies", "heavy tails", "huge weights", "separation", "several"]
FORMULAS = ["a + b + c + d + e", "a + b + c + d + e", "a * c + b + d", "f + a + b + c", "a * f + b + c"]
CRITERIA = ["p0", "aic", "bic", "p0", "aicc", 0.7, "deviance", "aic"]
SEARCHES_PER_SET = 32
# Searches that take ten or a hundred times as long as the others, or have no proof to check.
FEWER_SEARCHES = {"negativebinomial": 4, "poisson-exp": 1, "cauchy": 4, "ordinal-cauchy": 4}


def response(family, eta, rng):
    n = len(eta)
    if family.startswith(("poisson", "negative")):
        y = rng.poisson(np.exp(eta / 2) * (rng.gamma(2, 0.5, n) if family == "negativebinomial" else 1))
        return {"y": np.where(np.arange(n) == n - 1, 2, y)}
    if family in ("ols", "gamma"):
        return {"y": eta + rng.normal(size=n) if family == "ols" else rng.gamma(2, np.exp(eta / 2))}
    if family == "cox":
        return {"y": 1 * (rng.random(n) < 0.6), "time": rng.exponential(np.exp(-eta))}
    latent = eta + rng.logistic(size=n)
    if family == "clogit":
        sets = np.arange(n) // 3
        return {"y": 1 * (latent == pd.Series(latent).groupby(sets).transform("max")), "set": sets}
    return {"y": pd.qcut(latent, 3 if family.startswith(("ordinal", "multi")) else 2, labels=False)}


def simulate(seed, coded=False):
    """A family, a kind of fault, a formula's terms and a table. `coded` puts huge cells in separated rows."""
    rng = np.random.default_rng([11, seed])
    family, fault = list(FAMILIES)[seed % len(FAMILIES)], FAULTS[seed // len(FAMILIES) % len(FAULTS)]
    if coded:
        fault, faults = "coded", ["outliers", "separation"]
    else:
        faults = rng.choice(FAULTS[1:-1], 2, replace=False) if fault == "several" else [fault]
    n = 24 if family == "cox" else 3 * int(rng.integers(10, 25))
    x = rng.normal(size=(n, 5)) + rng.uniform(0, 1) * rng.normal(size=(n, 1))
    eta = x @ (rng.normal(size=5) * rng.choice([0, 0.5, 1.5], 5))
    eta *= 2 / max(eta.std(), 2)
    data = pd.DataFrame(x, columns=list("abcde")).assign(
        f=rng.permutation(np.resize(list("ppqqr"), n)), cases=1
    )
    data = data.assign(**response(family, eta, rng))

    if "heavy tails" in faults:
        for name in rng.choice(list("abcde"), 3):
            data[name] = np.sign(data[name]) * np.expm1(np.abs(data[name]).clip(upper=4) * rng.uniform(1, 5))
    if "separation" in faults:
        low = data.y <= data.y.quantile(0.2)
        data["c"] = [1.0 * (low & (low.cumsum() <= rng.integers(1, 6))), data.y + rng.normal(0, 0.2, n)][
            0 if coded else rng.integers(2)
        ]
        data["f"] = data.f.where(low | (data.f != "r") | (rng.random() < 0.5), "p")
    if "near copies" in faults:
        for one, other in ["ab", "cd"][: rng.integers(1, 3)]:
            gap = 10 ** rng.uniform(-6.5, -3) * data[one].std()
            data[other] = data[one] + gap * x[:, "abcde".index(other)]
    if "outliers" in faults:
        digits = 7 if coded else 4, 15
        code = rng.choice([-1, 1]) * 10 ** rng.uniform(*digits)
        for name in rng.choice(list("abe"), rng.integers(1, 3), replace=False):
            code = code if rng.random() < 0.5 else rng.choice([-1, 1]) * 10 ** rng.uniform(*digits)
            data.loc[rng.choice(4, rng.choice([1, 1, 1, 3])), name] = code
    if "huge weights" in faults and family not in ("cox", "clogit"):
        data["cases"] = np.round(10 ** (rng.uniform(2, 9) * rng.random(n) ** rng.choice([0, 1, 20])))
    return (
        family,
        fault,
        FORMULAS[rng.integers(2, 5) if family == "negativebinomial" else rng.integers(5)],
        data,
    )


def columns(term, data):
    parts = [
        pd.get_dummies(data.f, drop_first=True) if name == "f" else data[[name]] for name in term.split(":")
    ]
    return np.prod(np.broadcast_arrays(*(part.to_numpy(float) for part in parts)), axis=0)


def enumerated(family, model, data):
    """The oracle's fit of every sub-model."""
    terms, fits = model.inputs.design.terms, {}
    blocks = [columns(term.name, data) for term in terms]
    for chosen in (each for size in range(len(terms) + 1) for each in combinations(range(len(terms)), size)):
        if all(set(terms[k].margins) <= set(chosen) for k in chosen):
            x = np.hstack([np.zeros((len(data), 0)), *(blocks[k] for k in chosen)])
            llf, k = (0.0, x.shape[1]) if family in UNPROVED else oracle.fit(family, x, data)
            least = fits[()].estimate.n_params if chosen else k
            fits[chosen] = SimpleNamespace(llf=llf, df_model=k - least, estimate=SimpleNamespace(n_params=k))
    return fits


def objection(found, listed, by_size, every, options, tolerance):
    """What is false in a selection's claims, if anything."""
    if every and found.bound > every[0][0] + tolerance:
        return f"the bound is {found.bound}, but {every[0]} exists"
    if options["by_size"]:
        for size, row in found.by_size.iterrows():
            if row["certified"] and not abs(row["llf"] - by_size.get(size, np.inf)) < tolerance:
                return f"size {size} has {row['llf']}, not {by_size.get(size)}"
    if not found.certified or not (listed or found.outcome.eligible):
        return None
    values, got = (
        {terms: value for value, terms in every},
        list(zip(found.top["value"], found.top["terms"], strict=True)),
    )
    for (value, terms), (best, _) in zip(got, listed, strict=False):
        if not (abs(value - best) < tolerance and abs(value - values.get(terms, np.inf)) < tolerance):
            return f"it lists {got}, not {listed}"
    return None if len(got) == len(listed) else f"it lists {got}, not {listed}"


def fuzz(seed, searches=SEARCHES_PER_SET, coded=False):
    """Search one simulated table. Returns its fault, and for each search a verdict and a remark."""
    family, fault, formula, data = simulate(seed, coded)
    rng, verdicts = np.random.default_rng(seed), []
    model = FAMILIES[family](
        f"y ~ {formula}", data, **({"freq_weights": "cases"} if data.cases.max() > 1 else {})
    )
    fits = enumerated(family, model, data)
    # The rounding of a sum of this size, with room to spare.
    tolerance = 1e-3 + 1e-10 * abs(fits[()].llf)
    for k in range(min(searches, FEWER_SEARCHES.get(family, searches))):
        criterion = CRITERIA[(seed + k) % len(CRITERIA)]
        options = random_options(model, fits, criterion, rng)
        remark = f"seed {seed}, search {k}: {family}, {fault}, {formula}, {criterion}, {options}"
        try:
            found = prune(model, criterion, options, separable=k % 3 == 2)
        except Exception:
            verdicts.append(("crashed", f"{remark}\n{traceback.format_exc(-3)}"))
            continue
        if family in UNPROVED:
            verdicts.append(("false" if found.certified else "no proof offered", remark))
            continue
        own = max(tolerance, 1e-8 * abs(found.value) * (criterion == "deviance"))
        wrong = objection(found, *expectations(model, fits, criterion, options, found), options, own)
        verdict = "false" if wrong else "proved" if found.certified else "uncertified"
        verdicts.append((verdict, f"{remark}: {wrong or found.objection}"))
    return fault, verdicts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=2000)
    parser.add_argument("--minutes", type=float, default=np.inf, help="stop sooner after this long")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, nargs="*", help="these tables in place of a range")
    parser.add_argument("--coded", action="store_true", help="only huge cells in separated rows")
    parser.add_argument("--show", nargs="*", default=["false", "crashed"], help="the verdicts to print")
    args, counts, started = parser.parse_args(), Counter(), time.process_time()
    deadline = time.monotonic() + 60 * args.minutes
    warnings.simplefilter("ignore")
    for seed in args.seeds or takewhile(lambda _: counts.total() < args.searches, count(args.first_seed)):
        if time.monotonic() > deadline:
            break
        fault, verdicts = fuzz(seed, coded=args.coded)
        counts.update((fault, verdict) for verdict, _ in verdicts)
        for verdict, remark in dict(verdicts[::-1]).items():
            if verdict in args.show:
                print(verdict, remark, flush=True)
    table = pd.Series(counts).unstack(fill_value=0)
    print(pd.concat([table, table.sum().to_frame("all").T]))
    print(f"{1000 * (time.process_time() - started) / counts.total():.1f} ms for each search")
    return any(verdict in ("false", "crashed") for _, verdict in counts)


if __name__ == "__main__":
    sys.exit(main())
