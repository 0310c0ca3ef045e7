"""t-SNE beside the faster of scikit-learn and openTSNE. One piece of code scores all maps."""

from harness import Row

THREADS = 2


def rows(bench):
    from peers import embedding

    for case, table, dimensions in [("QM7 leaders, 3D", "groups.leaders", 3), ("QM7, 2D", "scaled", 2)]:
        study = bench.study(
            "qm7",
            groups=dict(kind="cluster", input="scaled", method="leader", threshold=12.33),
            map=dict(kind="embed", input=table, method="tsne", dimensions=dimensions),
        )
        result = study.time("map", after="groups")
        features = study.export("scaled").set_index("id").loc[study.export("map")["id"]].to_numpy()
        peers = {
            "scikit-learn": embedding.scikit_learn_tsne(features, dimensions, bench.threads),
            "openTSNE": embedding.open_tsne(features, dimensions, bench.threads),
        }
        scores, maps = embedding.TsneScores(features), [study.matrix("map"), peers["scikit-learn"][1]]
        (kl, their_kl), (trust, their_trust) = map(scores.kl, maps), map(scores.trustworthiness, maps)
        answers = f"KL {kl:.3f}, trustworthiness {trust:.4f}; scikit-learn's {their_kl:.3f}, {their_trust:.4f}"
        # t-SNE does not aim at trustworthiness: a map of lower divergence can have slightly less of it.
        right = kl <= their_kl and trust >= their_trust - 0.001 and abs(kl - result["metrics"]["kl"]) < 0.005
        faster = min(peers, key=lambda name: peers[name][0])
        yield Row(f"tsne: {case}", result["seconds"], faster, peers[faster][0], 5, answers, right)
