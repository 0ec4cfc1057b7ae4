"""The largest inputs accepted. Anything larger is refused, never cut short."""

MAX_OBJECTS = 512  # in an image
MAX_PIXELS = 80_000_000  # in an image
MAX_TOKENS = 512  # in an expression
MAX_NODES = 64  # in a language graph
MAX_EDGES = 128  # in a language graph
