"""Applying an obfuscation to any audio, such that what is applied is what was audited."""

import itertools
import zlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from speechleak.audio import spectra
from speechleak.audio.releases import RATE_HZ, Release, Spectrogram, Waveform, is_silent, values, with_values
from speechleak.audio.resampling import resampled
from speechleak.base.errors import SpeechleakError, notify
from speechleak.obfuscations.method import Context
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.obfuscations.resample import Resample
from speechleak.obfuscations.silence import first_sounding_release


def as_audited(
    obfuscation: Obfuscation, chunks: Iterator[Waveform], gain: float, context: Context
) -> Iterator[Release]:
    """The method gets the audio times `gain`, at 16 kHz if the rate matters. Both are undone afterwards."""
    first = next(chunks)
    chunks = itertools.chain([first], chunks)
    if gain != 1:
        chunks = (with_values(chunk, chunk.samples * np.float32(gain)) for chunk in chunks)
    if _works_at(obfuscation, first.rate_hz):
        pieces = _checked(obfuscation, chunks, context)
        first_piece = next(pieces)
        if isinstance(first_piece, Waveform) and first_piece.rate_hz > RATE_HZ:
            notify(
                "Audits hear nothing above 8 kHz, and this release keeps it. To remove it, put "
                "resample:16000+ first."
            )
        pieces = itertools.chain([first_piece], pieces)
    else:
        pieces = _through_16_khz(obfuscation, chunks, first.rate_hz, context)
    return pieces if gain == 1 else (_at_own_level(piece, gain) for piece in pieces)


def _works_at(obfuscation: Obfuscation, rate_hz: int) -> bool:
    for method in obfuscation.methods:
        if not method.works_at(rate_hz):
            return False
        if isinstance(method, Resample) and method.rate_hz <= RATE_HZ:
            break  # From here on, the rates are those of an audit.
    return True


def _through_16_khz(
    obfuscation: Obfuscation, chunks: Iterator[Waveform], rate_hz: int, context: Context
) -> Iterator[Release]:
    length = 0

    def counted() -> Iterator[Waveform]:
        nonlocal length
        for chunk in chunks:
            length += len(chunk.samples)
            yield chunk

    pieces = _checked(obfuscation, resampled(counted(), RATE_HZ), context)
    first = next(pieces)
    pieces = itertools.chain([first], pieces)
    if not (isinstance(first, Waveform) and first.rate_hz == RATE_HZ):
        yield from pieces
        return
    if rate_hz > RATE_HZ:
        notify("What lay above 8 kHz was removed, since audits do not hear it.")
    restored = resampled((piece for piece in pieces if isinstance(piece, Waveform)), rate_hz)
    given, last = 0, next(restored)
    for piece in restored:
        yield last
        given, last = given + len(last.samples), piece
    # Resampling there and back may gain or lose a sample or two.
    if abs(missing := length - given - len(last.samples)) <= rate_hz / RATE_HZ + 1:
        last = with_values(last, spectra.pad(last.samples, 0, max(0, missing))[: length - given])
    yield last


def _at_own_level(piece: Release, gain: float) -> Release:
    if isinstance(piece, Waveform):
        return replace(piece, samples=piece.samples / np.float32(gain), bits=32)
    if isinstance(piece, Spectrogram) and piece.frames.min() >= 0:
        return with_values(piece, piece.frames / np.float32(gain) / np.float32(gain))
    notify(
        f"The audio lay outside the range that is audited, so these frames are of {gain:g} times its level."
    )
    return piece


def _checked(obfuscation: Obfuscation, chunks: Iterator[Waveform], context: Context) -> Iterator[Release]:
    """Refuses a method that leaves the audio as it is, and one that silences all audio."""
    if obfuscation.is_built_in and any(method.always_changes for method in obfuscation.methods):
        return obfuscation.stream(chunks, context)
    return _compared(obfuscation, chunks, context)


def _compared(obfuscation: Obfuscation, chunks: Iterator[Release], context: Context) -> Iterator[Release]:
    checksums, sounding = {"before": 0, "after": 0}, set()

    def summed(side: str, pieces: Iterator[Release]) -> Iterator[Release]:
        for piece in pieces:
            checksums[side] = zlib.crc32(np.ascontiguousarray(values(piece)).data, checksums[side])
            if side not in sounding and not is_silent(piece):
                sounding.add(side)
            yield piece

    yield from summed("after", obfuscation.stream(summed("before", chunks), context))
    if checksums["before"] == checksums["after"]:
        if not any(method.passes_other_sound for method in obfuscation.methods):
            raise SpeechleakError(f"{obfuscation} leaves this audio as it is, so nothing is hidden.")
        notify("No speech was detected in a recording, so it is released as it is.")
    if sounding == {"before"} and obfuscation.runs_code:
        first_sounding_release(str(obfuscation), lambda sound: obfuscation.release(sound, context.rng), ())
        notify("A release is silent.")
