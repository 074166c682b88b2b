"""What the server counts for Prometheus."""

import os
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

# Where it is set before the library is imported, workers share their counts through that folder.
SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        own: dict[str, Any] = {"namespace": "foldwise", "registry": self._registry}
        self._requests = Counter("requests", "Requests for predictions", ["status"], **own)
        self._seconds = Histogram("request_seconds", "Time to answer", buckets=SECONDS, **own)
        self._rows = Counter("predictions", "Rows predicted", ["version"], **own)
        self._findings = Counter("findings", "Findings in answers", ["code", "severity"], **own)
        own["multiprocess_mode"] = "mostrecent"
        self._version = Gauge("model_version", "The version served; 0 if it has none", **own)
        self._stale = Gauge("model_stale", "1 while the champion cannot be taken up", **own)
        if SHARED_FOLDER in os.environ:
            self._registry = CollectorRegistry()
            MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]

    def count_request(self, status: int, seconds: float, answer: dict[str, Any]) -> None:
        self._requests.labels(status).inc()
        self._seconds.observe(seconds)
        if "predictions" in answer:
            self._rows.labels(answer["version"] or 0).inc(len(answer["predictions"]))
            for finding in answer["findings"]:
                self._findings.labels(finding["code"], finding["severity"]).inc()

    def show_model(self, version: int | None, is_current: bool) -> None:
        self._version.set(version or 0)
        self._stale.set(not is_current)

    def as_text(self) -> bytes:
        return generate_latest(self._registry)
