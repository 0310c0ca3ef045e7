"""t-SNE of all QM9 molecules, from 50 principal components, beside openTSNE."""

from harness import Row

THREADS = 2


def rows(bench):
    from peers import embedding

    study = bench.study(
        "qm9",
        components=dict(kind="embed", input="scaled", method="pca", dimensions=50),
        map=dict(kind="embed", input="components", method="tsne", dimensions=2),
    )
    result, features = study.time("map", after="components"), study.matrix("components")
    seconds, theirs = embedding.open_tsne(features, 2, bench.threads)
    scores, maps = embedding.TsneScores(features, sample=2000), [study.matrix("map"), theirs]
    (kl, their_kl), (trust, their_trust) = map(scores.kl, maps), map(scores.trustworthiness, maps)
    answers = f"KL {kl:.3f}, trustworthiness {trust:.4f}; the peer's {their_kl:.3f}, {their_trust:.4f}"
    right = kl <= 1.02 * their_kl and trust >= their_trust - 0.001
    yield Row("tsne: QM9, 2D", result["seconds"], "openTSNE", seconds, 2, answers, right)
