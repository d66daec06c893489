"""From Okabe and Ito's palette, which people with colour blindness can tell apart."""

BLUE, VERMILION, PALE_BLUE, GREY = "#0072b2", "#d55e00", "#d9ebf7", "#6b7480"
