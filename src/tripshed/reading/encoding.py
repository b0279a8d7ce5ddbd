"""Which encoding some bytes are in."""

import codecs

# A table is mostly digits. Given more to choose from, a detector takes a Chinese plate for the
# accents of some Western language.
USUAL = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "gb18030")


def detect_encoding(data: bytes, *others: str) -> str:
    """Return Python's name for the likeliest of the usual encodings and these others."""
    import chardet

    found = chardet.detect(
        data, include_encodings=USUAL + others, no_match_encoding="gb18030", max_bytes=len(data) + 1
    )
    return codecs.lookup(found["encoding"] or "utf-8").name
