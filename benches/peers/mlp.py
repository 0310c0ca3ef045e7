"""Keras and a compiled JAX loop, the peers of `mlp`.

Both train the paper's network: ReLU, Glorot weights, Adam on the mean absolute error of the
standardised target, and the weights of the epoch that does best on the rows set aside. Both return
the seconds to fit and predict, without compilation, and the predictions in the target's unit.
"""

import time

import numpy as np


def _prepare(train, target, validation, seed):
    """Returns the training and validation pairs, and the map from scores back to the target's unit."""
    mean, deviation = target.mean(), target.std()
    order = np.random.default_rng(seed).permutation(len(target))
    set_aside, kept = np.split(order, [int(validation * len(order))])
    x, y = np.ascontiguousarray(train, dtype=np.float32), ((target - mean) / deviation).astype(np.float32)

    def restore(scores):
        return mean + deviation * np.asarray(scores, dtype=np.float64).ravel()

    return (x[kept], y[kept]), (x[set_aside], y[set_aside]), restore


def jax_loop(train, target, test, hidden=(20, 15), epochs=200, batch_size=32, learning_rate=1e-3,
             validation=0.1, cosine=False, weight_decay=0.0, seed=0, clock=time.perf_counter):
    """The whole run is one compiled scan over epochs and batches; an epoch's last, short batch is dropped."""
    import jax
    import jax.numpy as jnp

    fitting, checking, restore = _prepare(train, target, validation, seed)
    batches = len(fitting[1]) // batch_size
    rng = np.random.default_rng(seed)
    sizes = [train.shape[1], *hidden, 1]
    initial = [
        (rng.uniform(-1, 1, (m, n)).astype(np.float32) * (6 / (m + n)) ** 0.5, np.zeros(n, np.float32))
        for m, n in zip(sizes, sizes[1:])
    ]
    # NumPy shuffles far faster than XLA's sort, so the orders are drawn here, untimed.
    orders = np.stack([rng.permutation(len(fitting[1]))[: batches * batch_size] for _ in range(epochs)])
    orders = orders.reshape(epochs, batches, batch_size).astype(np.int32)

    def forward(layers, x):
        for weights, biases in layers[:-1]:
            x = jax.nn.relu(x @ weights + biases)
        return (x @ layers[-1][0] + layers[-1][1])[:, 0]

    def loss(layers, x, y):
        return jnp.abs(forward(layers, x) - y).mean()

    def run(layers, fitting, checking, orders, test):
        def step(state, rows):
            layers, means, squares, done = state
            slopes = jax.grad(loss)(layers, fitting[0][rows], fitting[1][rows])
            rate = learning_rate * (0.5 + 0.5 * jnp.cos(jnp.pi * done / (epochs * batches)) if cosine else 1.0)
            size = rate * jnp.sqrt(1 - 0.999 ** (done + 1)) / (1 - 0.9 ** (done + 1))
            means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, means, slopes)
            squares = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, squares, slopes)
            if weight_decay:
                layers = [(weights * (1 - rate * weight_decay), biases) for weights, biases in layers]
            layers = jax.tree.map(lambda w, m, v: w - size * m / (jnp.sqrt(v) + 1e-7), layers, means, squares)
            return (layers, means, squares, done + 1), None

        def epoch(carry, order):
            state, best, best_loss = carry
            state, _ = jax.lax.scan(step, state, order)
            if not len(checking[1]):
                return (state, state[0], best_loss), None
            now = loss(state[0], *checking)
            best = jax.tree.map(lambda new, old: jnp.where(now < best_loss, new, old), state[0], best)
            return (state, best, jnp.minimum(now, best_loss)), None

        zeros = jax.tree.map(jnp.zeros_like, layers)
        (_, best, _), _ = jax.lax.scan(epoch, ((layers, zeros, zeros, 0.0), layers, jnp.inf), orders)
        return forward(best, test)

    arguments = jax.device_put((initial, fitting, checking, orders, np.asarray(test, dtype=np.float32)))
    compiled = jax.jit(run).lower(*arguments).compile()
    start = clock()
    scores = compiled(*arguments).block_until_ready()
    return clock() - start, restore(scores)


def keras_fit(train, target, test, hidden=(20, 15), epochs=200, batch_size=32, learning_rate=1e-3,
              validation=0.1, steps_per_execution=1, seed=0, clock=time.perf_counter):
    """`Model.fit`, as the paper calls it. A larger `steps_per_execution` spares Keras most of its Python."""
    import keras

    fitting, checking, restore = _prepare(train, target, validation, seed)
    test = np.asarray(test, dtype=np.float32)
    keras.utils.set_random_seed(seed)
    layers = [keras.layers.Dense(units, activation="relu") for units in hidden]
    model = keras.Sequential([keras.Input((train.shape[1],)), *layers, keras.layers.Dense(1)])
    model.compile(keras.optimizers.Adam(learning_rate), "mae", steps_per_execution=steps_per_execution)
    model.optimizer.build(model.trainable_variables)

    def run(epochs):
        keep_best = keras.callbacks.EarlyStopping(patience=epochs, restore_best_weights=True)
        model.fit(*fitting, batch_size=batch_size, epochs=epochs, validation_data=checking,
                  validation_batch_size=len(checking[1]), callbacks=[keep_best], verbose=0)
        return model.predict_on_batch(test)

    # One epoch compiles everything; its effect on the weights and on Adam is then undone.
    variables = [*model.variables, *model.optimizer.variables]
    initial = [variable.numpy() for variable in variables]
    run(1)
    for variable, value in zip(variables, initial):
        variable.assign(value)

    start = clock()
    scores = run(epochs)
    return clock() - start, restore(scores)
