"""One version of a model, answering requests. Small requests that come together share a call."""

import asyncio
from dataclasses import asdict
from typing import Any, cast

import pandas as pd
from starlette.concurrency import run_in_threadpool

from foldwise.applying.frames import LoadedModel
from foldwise.applying.serving.bodies import Body, Refusal, as_records
from foldwise.core.errors import listed
from foldwise.runtime.model import SupervisedModel
from foldwise.steps.preprocessing.gross_changes import FEWEST_ROWS

Records = list[dict[str, Any]]


class Answering:
    def __init__(self, loaded: LoadedModel, version: int | None) -> None:
        self.loaded, self.version = loaded, version
        self._needed = {spec.name for spec in loaded.model.columns}
        self._waiting: list[tuple[pd.DataFrame, asyncio.Future[Records]]] = []

    async def answer(self, body: Body, reasons: int) -> dict[str, Any]:
        loaded, cells = self.loaded, self._checked_cells(body)
        # Larger requests go to a thread, so that they hold up no others.
        if reasons or body.rows >= FEWEST_ROWS or not loaded.is_quick:
            added, findings = await run_in_threadpool(loaded.predict_with_findings, cells, reasons)
            records = await run_in_threadpool(as_records, added)
        else:
            # Typed alone: the cells of one request settle each other's spelling.
            typed, findings = loaded.read(cells, boxed=True)
            records = await self._in_next_batch(typed)
        return {
            "predictions": records,
            "version": self.version,
            "model_uri": loaded.uri,
            "findings": [asdict(finding) for finding in findings],
        }

    def _checked_cells(self, body: Body) -> Any:
        if repeated := self._needed.intersection(body.repeated):
            raise Refusal(f"These columns are given twice: {listed(sorted(repeated))}.")
        if not body.rows and not list(body.cells):
            return {name: [] for name in self._needed}
        if isinstance(body.cells, dict):
            for name in self._needed.intersection(body.cells):
                if any(isinstance(cell, list | dict) for cell in body.cells[name]):
                    raise Refusal(f"The column '{name}' holds a list or an object, not a value.")
        return body.cells

    def _in_next_batch(self, typed: pd.DataFrame) -> asyncio.Future[Records]:
        """No request waits for company: a batch is whatever arrived during the one before."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._predict_waiting)
        self._waiting.append((typed, records := loop.create_future()))
        return records

    def _predict_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        self._predict([each for each in waiting if not each[1].done()])

    def _predict(self, batch: list[tuple[pd.DataFrame, asyncio.Future[Records]]]) -> None:
        if not batch:
            return
        frames, model = [typed for typed, _ in batch], cast(SupervisedModel, self.loaded.model)
        try:
            rows = pd.concat(frames, ignore_index=True) if frames[1:] else frames[0]
            records = as_records(model.added_columns(rows))
        except Exception as error:  # noqa: BLE001 - raised where the request awaits it
            # One request's fault must not be the others'.
            for each in batch if batch[1:] else ():
                self._predict([each])
            if not batch[1:]:
                batch[0][1].set_exception(error)
            return
        start = 0
        for typed, answer in batch:
            answer.set_result(records[start : start + len(typed)])
            start += len(typed)
