"""Intel's MPI benchmarks, which come with conda-forge's impi_rt. They check no values and take no seed."""

from collections.abc import Iterator
from pathlib import Path

from runner.hosts import PEERS

SIZES = [8, 4096, 262144]
BENCHMARKS = {
    "imb-rma": ["Unidir_put", "Unidir_get", "Bidir_put", "Bidir_get", "Put_local", "Put_all_local", "One_put_all",
                "All_get_all", "Exchange_put", "Exchange_get", "Accumulate", "Get_accumulate", "Fetch_and_op",
                "Compare_and_swap"],
    "imb-nbc": ["Iallreduce_pure", "Iscatter_pure", "Ibarrier_pure"],
}
TIME_COLUMNS = ["t_max[usec]", "t[usec]", "t_pure[usec]"]


def command(group: str, folder: Path) -> list[str]:
    sizes = folder / "imb-sizes"
    folder.mkdir(parents=True, exist_ok=True)
    sizes.write_text("".join(f"{size}\n" for size in SIZES))
    return [str(PEERS / "impi" / "bin" / group.upper()), "-msglen", str(sizes), "-iter", "1000,20,200", "-time", "1",
            *BENCHMARKS[group]]


def figures(output: str) -> Iterator[tuple[str, str]]:
    """Each case's name and nanoseconds. IMB rounds to 10 ns, so a zero counts as 5."""
    benchmark, mode = "", ""
    columns: list[str] = []
    for words in filter(None, map(str.split, output.splitlines())):
        if words[:2] == ["#", "Benchmarking"]:
            benchmark, mode, columns = words[2].lower(), "", []
        elif words[:2] == ["#", "MODE:"]:
            mode = "_aggregate" if words[2] == "AGGREGATE" else ""
        elif "#repetitions" in words:
            columns = words
        elif words[0].isdigit() and len(words) == len(columns):
            row = dict(zip(columns, words))
            time = next(float(row[column]) for column in TIME_COLUMNS if column in row)
            size = f"_{row['#bytes']}B" if "#bytes" in row else ""
            yield f"{benchmark}{mode}{size}", f"{max(time * 1000, 5):.1f}"
