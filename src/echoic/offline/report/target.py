"""A page that shows a target's pitch."""

from matplotlib.figure import Figure

from echoic.offline.report.figures import WIDTH
from echoic.offline.report.layout import HEAD, heading, image, paragraph
from echoic.offline.target import Target
from echoic.plots.colours import BLUE, PALE_BLUE, VERMILION


def target_page(target: Target, label: str, summary: str) -> str:
    figure = Figure((WIDTH, 4), layout="constrained")
    contours, histogram = figure.subplots(1, 2, width_ratios=(2, 1))
    contours.plot(1000 * target.moments, target.contours.T, color=BLUE, alpha=0.2, lw=0.8)
    contours.axvline(1000 * target.at, color=VERMILION)
    contours.set(xlabel="End of the 12 ms window, after the onset (ms)", ylabel="Pitch (Hz)")
    histogram.hist(target.values, 20, facecolor=PALE_BLUE, edgecolor=BLUE)
    histogram.axvline(target.limit, color=VERMILION, label="threshold")
    histogram.set(xlabel=f"Pitch at {1000 * target.at:g} ms (Hz)", ylabel="Renditions")
    histogram.legend(frameon=False)
    picture = image(figure, "Each rendition's pitch contour, and the histogram at the chosen moment")
    return "\n".join([HEAD, heading(f"The pitch of {label}"), paragraph(summary), picture, "</html>\n"])
