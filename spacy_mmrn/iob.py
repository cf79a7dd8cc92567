"""The entity marks on a Doc's tokens."""

import numpy as np
from spacy.attrs import ENT_IOB
from spacy.tokens import Doc

# The values of spaCy's `Token.ent_iob`.
IOB_MISSING, IOB_INSIDE, IOB_OUTSIDE, IOB_BEGIN = 0, 1, 2, 3


def blocked_tokens(doc: Doc) -> list[int]:
    """The tokens that may be in no entity. spaCy marks each as a begin with no label."""
    begins = np.flatnonzero(doc.to_array(ENT_IOB) == IOB_BEGIN).tolist()
    return [index for index in begins if not doc[index].ent_type]
