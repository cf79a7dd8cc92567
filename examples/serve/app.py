"""Serves the pipeline that the environment variable MODEL names."""

import os
from threading import Lock
from typing import Annotated

import spacy
from fastapi import FastAPI
from pydantic import BaseModel, Field

from spacy_mmrn.corpus import Record
from spacy_mmrn.corpus.predictions import predict_lines

nlp = spacy.load(os.environ["MODEL"])
# `predict_lines` frees the new words of each request, which only one thread at a time can do.
lock = Lock()
app = FastAPI()


class Request(BaseModel):
    texts: list[Annotated[str, Field(max_length=100_000)]] = Field(max_length=1000)


@app.post("/annotate")
def annotate(request: Request) -> list[dict]:
    with lock:
        return list(predict_lines(nlp, map(Record, request.texts)))
