"""spaCy's tokenizer with the same rules and results, and fewer searches for affixes.

spaCy stops caching a text's words after its first special case, such as "don't" or a line break,
and tries each suffix and infix rule at every letter.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from string import ascii_letters
from typing import Any

from spacy.lang.en import English
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.util import compile_infix_regex, compile_suffix_regex, registry

CACHED_WORDS = 50_000
# Characters. A second pass over the new words of a shorter text costs more than it saves.
SHORT_TEXT = 400


@registry.callbacks("spacy_mmrn.FastTokenizer.v1")
def create_tokenizer_swap() -> Callable[[Language], Language]:
    """For `[nlp.after_creation]`. A language's own kind of tokenizer is left alone."""
    return use_fast_tokenizer


def use_fast_tokenizer(nlp: Language) -> Language:
    stock: Any = nlp.tokenizer
    if type(stock) is Tokenizer:
        settings = stock.__reduce__()[1]
        nlp.tokenizer = FastTokenizer(*settings, faster_heuristics=stock.faster_heuristics)
    return nlp


class FastTokenizer(Tokenizer):
    def __init__(self, *settings: Any, **options: Any) -> None:
        super().__init__(*settings, **options, max_cache_size=CACHED_WORDS)
        self._met: set[str] = set()

    def __call__(self, text: str) -> Doc:
        can_cache = len(self._met) < CACHED_WORDS and not self.vocab.in_memory_zone
        if can_cache and len(text) > SHORT_TEXT and (new := set(text.split()) - self._met):
            self._cache_words(new)
        return super().__call__(text)

    def _cache_words(self, words: set[str]) -> None:
        """Tokenize new words apart from their text, those that can hold no special case first."""
        self._met |= words
        ordinary = [word for word in words if word not in self.rules]
        super().__call__(" ".join(sorted(ordinary, key=str.isalpha, reverse=True)))

    def find_suffix(self, string: str) -> int:
        if not _is_english(search := self.suffix_search):
            return super().find_suffix(string)
        match = search(string, _opening_letters(string))
        return match.end() - match.start() if match else 0

    def find_infix(self, string: str) -> list[re.Match]:
        if not _is_english(search := self.infix_finditer):
            return super().find_infix(string)
        return list(search(string, _opening_letters(string)))


def _opening_letters(word: str) -> int:
    """No English suffix or infix starts among a word's opening ASCII letters."""
    return len(word) - len(word.lstrip(ascii_letters))


@lru_cache(16)
def _is_english(search: Any) -> bool:
    return getattr(search, "__self__", None) in (
        compile_suffix_regex(English.Defaults.suffixes or ()),
        compile_infix_regex(English.Defaults.infixes or ()),
    )
