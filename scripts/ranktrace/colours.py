"""The colours of pictures and of the report, which colour-blind readers can tell apart."""

# Okabe and Ito's palette.
BLUE, SKY, GREEN, YELLOW = "#0072B2", "#56B4E9", "#009E73", "#F0E442"
ORANGE, VERMILION, PURPLE, BLACK = "#E69F00", "#D55E00", "#CC79A7", "#000000"
GREY, DARK_GREY, LIGHT_GREY = "#999999", "#555555", "#DDDDDD"

# For things without a colour of their own, such as names. The most distinct come first.
SERIES = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, YELLOW)

KINDS = {
    "mpi": ORANGE,
    "cuda": SKY,
    "kernel": BLUE,
    "nccl": PURPLE,
    "copy": GREEN,
    "memset": YELLOW,
    "range": GREY,
    "mark": DARK_GREY,
    "overhead": DARK_GREY,
    "wait": VERMILION,
    "critical_path": BLACK,
    "unrecorded": LIGHT_GREY,
}

# From little to much, evenly spaced: samples of matplotlib's viridis, whose lightness only rises.
SCALE = (
    *("#440154", "#472D7B", "#3B528B", "#2C728E", "#21918C"),
    *("#28AE80", "#5EC962", "#ADDC30", "#FDE725"),
)
