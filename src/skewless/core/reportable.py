"""What a result needs in order to be shown as a page."""

import skewless


class Reportable:
    """A result that `Report` can show."""

    def to_html(self) -> str:
        """Return one self-contained page."""
        return skewless.Report(self).to_html()

    def _repr_html_(self) -> str:
        return skewless.Report(self)._repr_html_()
