"""The `paper` suite: CoNLL-2003, NEEL 2014 and WebQSP, downloaded or already prepared."""
