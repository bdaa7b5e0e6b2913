"""The paper's obfuscations and DNN as a plain script with librosa and PyTorch: the peer for two races.

python benchmarks/plain_script.py SPEECH_COMMANDS_FOLDER
"""

import math
import sys
from collections import defaultdict
from pathlib import Path

import librosa
import numpy as np
import torch
from threadpoolctl import threadpool_limits

# On matrices this small, NumPy's and PyTorch's thread pools only get in each other's way.
threadpool_limits(1, "blas")

SETTINGS = [
    "none",
    *(f"smooth:{tau}" for tau in (125, 250, 375, 500)),
    *(f"resample:{rate},filter=hann" for rate in (800, 500, 320)),
    *(f"shred:{block}" for block in (500, 200, 100)),
]


def smooth(samples, tau_ms):
    window = torch.hamming_window(400)
    power = (
        torch.stft(
            torch.from_numpy(samples), 512, 200, 400, window, pad_mode="constant", return_complex=True
        ).abs()
        ** 2
    )
    step = round(tau_ms / 12.5)
    a, smoothed, state = math.exp(-1 / step), torch.empty_like(power), torch.zeros(len(power))
    for frame in range(power.shape[1]):
        state = a * state + (1 - a) * power[:, frame]
        smoothed[:, frame] = state
    return smoothed[:, ::step].T.numpy()


def hann_kernel(rate_hz):
    down = 16000 // rate_hz
    width = math.ceil(6 * down / 0.99)
    crossings = (torch.arange(-width, width + down) / down * 0.99).clamp(-6, 6)
    return (
        (torch.sinc(crossings) * torch.cos(crossings * math.pi / 12) ** 2 * 0.99 / down)[None, None],
        width,
        down,
    )


KERNELS = {rate_hz: hann_kernel(rate_hz) for rate_hz in (800, 500, 320)}


def resample(samples, rate_hz):
    kernel, width, down = KERNELS[rate_hz]
    padded = torch.nn.functional.pad(torch.from_numpy(samples), (width, width + down))
    low = torch.conv1d(padded[None, None], kernel, stride=down)[0, 0, : math.ceil(len(samples) / down)]
    return ((low * 32768).round().clamp(-32768, 32767) / 32768).numpy()


def spectrogram(samples, spec, rng):
    """Bins × frames of the release, and its frames a second."""
    method, _, value = spec.partition(",")[0].partition(":")
    if method == "smooth":
        return smooth(samples, int(value)).T, 1000 / int(value)
    if method == "resample":
        samples = librosa.resample(resample(samples, int(value)), orig_sr=int(value), target_sr=16000)
    if method == "shred":
        blocks = np.split(samples, range(16 * int(value), len(samples), 16 * int(value)))
        samples = np.concatenate([blocks[index] for index in rng.permutation(len(blocks))])
    return np.abs(librosa.stft(samples, n_fft=512, win_length=400, hop_length=200, window="hamming")) ** 2, 80


def statistics(power):
    mfccs = librosa.feature.mfcc(
        S=librosa.power_to_db(librosa.feature.melspectrogram(S=power, sr=16000)), n_mfcc=13
    )
    return np.concatenate([mfccs.mean(axis=1), mfccs.var(axis=1)])


def chain_rows(words, gap_s, spec, rng):
    pieces, spans = [np.zeros(int(rng.uniform(0.1, 0.6) * 16000), np.float32)], []
    for word in words:
        start = sum(map(len, pieces))
        spans.append((start // 200, (start + len(word)) // 200 + 1))
        pieces += [word, np.zeros(int(gap_s * 16000), np.float32)]
    power, rate = spectrogram(np.concatenate([*pieces, np.zeros(8000, np.float32)]), spec, rng)
    power = power.repeat(round(80 / rate), axis=1)
    return [statistics(power[:, start:end]) for start, end in spans]


def fit(rows, labels):
    rows, labels = torch.tensor(np.array(rows)), torch.tensor(labels)
    mean, spread = rows.mean(dim=0), rows.std(dim=0)
    hidden = [layer for inputs in (26, 128, 128) for layer in (torch.nn.Linear(inputs, 128), torch.nn.ReLU())]
    model = torch.nn.Sequential(*hidden, torch.nn.Linear(128, int(labels.max()) + 1))
    optimiser = torch.optim.Adam(model.parameters(), 1e-3)
    for _ in range(10):
        for batch in torch.randperm(len(rows)).split(32):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(model((rows[batch] - mean) / spread), labels[batch]).backward()
            optimiser.step()
    return lambda new: model((torch.tensor(np.array(new)) - mean) / spread).argmax(dim=1).numpy()


def main(folder):
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    tested, validated = (
        set((folder / f"{name}_list.txt").read_text().split()) for name in ("testing", "validation")
    )
    paths = sorted(folder.glob("[a-z]*/*_nohash_*"))
    words = sorted({path.parent.name for path in paths})
    train, test = [], defaultdict(list)
    for path in paths:
        if (name := f"{path.parent.name}/{path.name}") not in validated:
            samples = librosa.load(path, sr=16000)[0]
            clip = (samples, librosa.effects.trim(samples, top_db=30)[0], words.index(path.parent.name))
            (test[path.name.partition("_")[0]] if name in tested else train).append(clip)
    labels = [label for *_, label in train]
    for spec in SETTINGS:
        whole = fit([statistics(spectrogram(samples, spec, rng)[0]) for samples, *_ in train], labels)
        errors = [
            np.mean(
                whole([statistics(spectrogram(clip[0], spec, rng)[0]) for clip in clips])
                != [clip[2] for clip in clips]
            )
            for clips in test.values()
        ]
        print(spec, "recorded", 100 * np.mean(errors))
        cut = fit([chain_rows([trimmed], 0.5, spec, rng)[0] for _, trimmed, _ in train], labels)
        for gap_s in (0.1, 0.2, 0.5):
            errors = []
            for clips in (clips for clips in test.values() if len(clips) >= 10):
                for _ in range(math.ceil(0.3 * len(clips))):
                    _, said, truth = zip(
                        *(clips[index] for index in rng.choice(len(clips), 10, replace=False)), strict=True
                    )
                    errors.append(np.mean(cut(chain_rows(said, gap_s, spec, rng)) != truth))
            print(spec, f"chain:{1000 * gap_s:g}", 100 * np.mean(errors))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
