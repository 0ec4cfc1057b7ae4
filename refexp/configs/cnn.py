"""The SGMN paper's CNN baseline, trained like SGMN.

refexp train --config=cnn:ref_reasoning --config.data.source=DIR --workdir=RUN
"""

from refexp.configs.sgmn import use_recipe as configure

__all__ = ["configure"]
