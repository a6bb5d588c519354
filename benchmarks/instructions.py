"""The machine code of the hot kernels: how much of it works on vectors of 256 bits or more.

It reads x86 assembly. Give it an empty `NUMBA_CACHE_DIR`, since cached kernels have none.
"""

import re
from collections import Counter

import ordermcmc as om
from benchmarks.common import new_parser, show
from ordermcmc.inference.mcmc.order.kernel import run_sweeps
from ordermcmc.models.dirichlet.counting.sums import _cell_sums

COPIES = ("vmov", "vpbroadcast", "vbroadcast")


def described(name: str, assembly: str) -> dict[str, object]:
    """Without the wrapper that unpacks Python's arguments."""
    functions = re.split(r"^(?=_ZN\S+:)", assembly, flags=re.MULTILINE)
    own = "".join(code for code in functions if not code.startswith("_ZN7cpython"))
    instructions = re.findall(r"^\t([a-z]\w*)(.*)", own, flags=re.MULTILINE)
    wide = Counter(code for code, operands in instructions if re.search("%[yz]mm", operands))
    arithmetic = [code for code, _ in wide.most_common() if not code.startswith(COPIES)]
    return {
        "kernel": name,
        "instructions": len(instructions),
        "on wide vectors": wide.total(),
        "popcounts": sum(count for code, count in wide.items() if "popcnt" in code),
        "commonest": " ".join(arithmetic[:6]),
    }


def main() -> None:
    new_parser(__doc__).parse_args()
    om.sample(om.examples.asia(rows=500, seed=1), jobs=1, quiet=True)
    kernels = {"sweeps": run_sweeps, "counting": _cell_sums}
    show([described(name, own.inspect_asm(own.signatures[0])) for name, own in kernels.items()])


if __name__ == "__main__":
    main()
