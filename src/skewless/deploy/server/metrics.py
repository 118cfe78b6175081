"""What the server counts: its requests, its alerts, and the input checks over recent rows."""

import threading
from collections import deque
from collections.abc import Iterator
from functools import reduce
from operator import add

import numpy as np
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from skewless.inspection.drift import BatchStats, Check
from skewless.model.model import Model

#: The recent rows are the last so many blocks. A block is closed once it has `_BLOCK_ROWS` rows.
_BLOCKS = 10
_BLOCK_ROWS = 200
_SECONDS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10)


class Metrics:
    """A server's Prometheus metrics. It holds counts and no rows, so its memory is bounded."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._lock = threading.Lock()
        self._blocks: deque[BatchStats] = deque(maxlen=_BLOCKS)
        self._rows = 0
        self._alerts = np.zeros(len(model.label_names), np.int64)
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        self._seconds = Histogram(
            "skewless_request_seconds",
            "The time to answer /predict, by HTTP status.",
            ["status"],
            registry=self._registry,
            buckets=_SECONDS,
        )

    def count_request(self, status: int, seconds: float) -> None:
        """Count one answer to /predict, whether or not it was a refusal."""
        self._seconds.labels(status).observe(seconds)

    def count_rows(self, stats: BatchStats) -> None:
        """Count the rows of one request."""
        with self._lock:
            self._rows += stats.rows
            self._alerts += stats.alerts
            if self._blocks and self._blocks[-1].rows < _BLOCK_ROWS:
                stats = stats + self._blocks.pop()
            self._blocks.append(stats)

    def check(self) -> Check | None:
        """Compare the recent rows with the training rows; None before the first row."""
        with self._lock:
            blocks = list(self._blocks)
        if not blocks:
            return None
        return self._model.monitor.check(reduce(add, blocks), self._model.title, "recent rows")

    def text(self) -> bytes:
        """Return every metric in Prometheus' text format."""
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        """Yield the metrics of rows. The registry calls this for each scrape."""
        names = self._model.schema.codec.values
        yield CounterMetricFamily("skewless_rows", "Rows that were scored.", self._rows)
        alerts = CounterMetricFamily("skewless_alerts", "Rows flagged.", labels=["label"])
        for name, count in zip(names, self._alerts.tolist(), strict=True):
            alerts.add_metric([name], count)
        yield alerts
        if (check := self.check()) is None:
            return

        yield GaugeMetricFamily("skewless_recent_rows", "The rows that are checked.", check.rows)
        for name, column, meaning in (
            ("skewless_alert_rate", "alert_rate", "The share of recent rows that are flagged."),
            ("skewless_expected_alert_rate", "expected_rate", "The same share in training."),
        ):
            rates = GaugeMetricFamily(name, meaning, labels=["label"])
            for label, rate in zip(names, check.labels[column], strict=True):
                rates.add_metric([label], rate)
            yield rates
        meaning = "How many ways the recent rows differ from the training rows."
        yield GaugeMetricFamily("skewless_input_findings", meaning, len(check.findings))
        meaning = "1 for each column and kind of finding on the recent rows."
        findings = GaugeMetricFamily("skewless_input_finding", meaning, labels=["column", "kind"])
        for place in dict.fromkeys((one.column or "", one.kind) for one in check.findings):
            findings.add_metric(place, 1)
        yield findings
