"""`predict --dask`: the workers read, score and write a table's parts, and send back tallies."""

import pickle
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import cloudpickle
from pyarrow import ArrowException, parquet

from foldwise.applying.batches import Plan, Tally, predict_batches
from foldwise.applying.job import Job
from foldwise.applying.output_folder import output_folder
from foldwise.core.dask_connection import SAME_INSTALLATION, SECONDS_WITHOUT_WORKERS, connecting
from foldwise.core.errors import InputError, listed
from foldwise.core.findings import Finding
from foldwise.core.software import software_versions
from foldwise.core.stopwatch import report_share
from foldwise.reading import ReadOptions, TypedTable, read_batches
from foldwise.reading.sources.parts import Part, find_parts, has_parts
from foldwise.reading.writing import table_writer

# Finished tallies wait on the workers for their turn, so only so many parts are handed out.
PARTS_FOR_EACH_THREAD = 4
MOST_FINDINGS_OF_A_KIND = 3
SAME_PATHS = (
    "Put the input and the output on a file system that every worker has, at the same path."
)


@dataclass(frozen=True)
class Assignment:
    """One part, after `offset` rows of the table, and the folder that its output goes to."""

    number: int
    part: Part
    offset: int
    folder: Path
    reading: ReadOptions

    @property
    def output(self) -> Path:
        return self.folder / f"part-{self.number:06}.parquet"

    @property
    def kept(self) -> Path:
        return self.folder / f".kept-{self.number:06}"


@contextmanager
def pass_on_dask(plan: Plan, job: Job) -> Iterator[tuple[Tally, list[Path]]]:
    """The tally of all parts. The output takes its place only if the block succeeds."""
    data, output = job.data, job.output
    if not (isinstance(data, Path) and has_parts(data) and isinstance(output, Path)):
        raise InputError("--dask reads a folder of Parquet parts, and writes one.", SAME_PATHS)
    parts = find_parts(data := data.absolute())
    with ExitStack() as stack:
        write = stack.enter_context(job.writer()) if plan.top else None
        folder = stack.enter_context(output_folder(output, job.spared, publish=not plan.top))
        assignments = _assignments(parts, folder, job.reading)
        with _client(str(job.options.dask)) as client:
            tally = _merged(plan, assignments, _tallies(client, plan, assignments))
        if find_parts(data) != parts:
            raise InputError(
                f"{job.data} changed while it was being read.",
                "Run the command again once whatever writes it has finished.",
            )
        if write and tally.highest:
            tally.write(tally.highest, plan, write)
            tally.reading_findings += write.findings
        elif not all(each.output.exists() for each in assignments):
            raise InputError("The parts that the workers wrote are not here.", SAME_PATHS)
        yield tally, [each.kept for each in assignments] if plan.keys else []


def _assignments(parts: list[Part], folder: Path, reading: ReadOptions) -> list[Assignment]:
    """Only the footers are read here. Empty parts are passed over, unless all are empty."""
    rows, columns = {}, None
    for part in (part for part in parts if Path(str(part.place)).stat().st_size):
        try:
            footer = parquet.read_metadata(part.place)
        except (OSError, ArrowException) as error:
            raise InputError(
                f"{part.place} cannot be read as Parquet: {error}",
                "--dask takes Parquet parts; leave it out for other kinds.",
            ) from None
        names = {*footer.schema.to_arrow_schema().names, *part.partitions}
        if differing := names ^ (columns := columns or names):
            raise InputError(
                f"{part.relative} differs from the first part in its columns: "
                f"{listed(sorted(differing))}.",
                "Name the parts of one table with a pattern in quotes, such as 'folder/2024*'.",
            )
        rows[part] = footer.num_rows
    filled = [part for part in rows if rows[part]] or parts[:1]
    offsets = accumulate((rows.get(part, 0) for part in filled), initial=0)
    return [
        Assignment(number, part, offset, folder, reading)
        for number, (part, offset) in enumerate(zip(filled, offsets, strict=False))
    ]


def _merged(plan: Plan, assignments: list[Assignment], tallies: Iterator[Tally]) -> Tally:
    whole, findings = None, list[Finding]()
    report_share(0)
    for each, tally in zip(assignments, tallies, strict=True):
        for finding in tally.reading_findings:
            kind = (finding.code, finding.columns)
            if sum((f.code, f.columns) == kind for f in findings) < MOST_FINDINGS_OF_A_KIND:
                place = f"In {each.part.relative}: "
                findings.append(
                    replace(finding, message=place + finding.message.removeprefix(place))
                )
        if whole:
            whole.merge(tally, plan)
        whole = whole or tally
        report_share((each.number + 1) / len(assignments))
    assert whole is not None
    return replace(whole, reading_findings=findings)


def _tallies(client: Any, plan: Plan, assignments: list[Assignment]) -> Iterator[Tally]:
    """Each part's tally, in order. Dask itself repeats the work of a worker that dies."""
    plan.load()
    # A task, as scattered data would be lost with the workers that hold it.
    delivered = client.submit(_received, cloudpickle.dumps(plan), software_versions(), pure=False)
    waiting: deque[Any] = deque()
    for each in assignments:
        waiting.append(client.submit(_predict_part, delivered, each, pure=False))
        if len(waiting) >= PARTS_FOR_EACH_THREAD * max(1, sum(client.nthreads().values())):
            yield _result(client, waiting.popleft())
    while waiting:
        yield _result(client, waiting.popleft())


def _received(pickled: bytes, versions: dict[str, str]) -> Plan:
    if differing := [name for name, own in software_versions().items() if own != versions[name]]:
        raise InputError(f"A Dask worker has another {listed(differing)}.", SAME_INSTALLATION)
    plan: Plan = pickle.loads(pickled)
    return plan


def _predict_part(plan: Plan, assignment: Assignment) -> Tally:
    """Runs on a worker. A second try replaces what the first one wrote."""
    if not assignment.folder.is_dir():
        raise InputError(f"A Dask worker does not see {assignment.folder.parent}.", SAME_PATHS)
    model, part, offset = plan.model, assignment.part, assignment.offset
    batches = read_batches(part, model.columns, model.layout, assignment.reading, plan.optional)
    numbered = (_renumbered(batch, offset) for batch in batches)
    if plan.top:
        return predict_batches(plan, numbered, None, assignment.kept)
    with table_writer(assignment.output) as write:
        return predict_batches(plan, numbered, write, assignment.kept)


def _renumbered(batch: TypedTable, offset: int) -> TypedTable:
    index = batch.raw.index + offset
    return replace(batch, raw=batch.raw.set_axis(index), typed=batch.typed.set_axis(index))


def _result(client: Any, future: Any) -> Tally:
    """Dask would wait for ever for a worker to join."""
    last_seen = time.monotonic()
    while time.monotonic() - last_seen < SECONDS_WITHOUT_WORKERS:
        with suppress(TimeoutError):
            tally: Tally = future.result(timeout=1)
            return tally
        if client.nthreads():
            last_seen = time.monotonic()
    raise _lost(f"it has had no worker for {SECONDS_WITHOUT_WORKERS} s")


@contextmanager
def _client(address: str) -> Iterator[Any]:
    with connecting(address) as options:
        from distributed import Client, KilledWorker

        client = Client(address, **options)
    try:
        with client:
            yield client
    except KilledWorker:
        raise _lost("one part ended several workers in turn, most likely for memory") from None
    except CancelledError, OSError:
        raise _lost("its scheduler has gone") from None
    except ImportError as error:
        raise InputError(f"The Dask cluster lacks code: {error}.", SAME_INSTALLATION) from None


def _lost(why: str) -> InputError:
    return InputError(
        f"The Dask cluster cannot finish, and nothing was written: {why}.",
        "Mend the cluster and run the same command again.",
    )
