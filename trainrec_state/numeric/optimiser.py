"""AdamW, for the ranker's network and the ability model's read-out."""

import numpy as np

from trainrec_state.numeric.arrays import Parameters


class AdamW:
    """Changes the weights in place."""

    def __init__(self, weights: Parameters, decay: float) -> None:
        self._weights, self._decay = weights, decay
        self._means = {name: np.zeros_like(values) for name, values in weights.items()}
        self._squares = {name: np.zeros_like(values) for name, values in weights.items()}
        self.steps = 0

    def step(self, gradients: Parameters, rate: float) -> None:
        self.steps += 1
        for name, gradient in gradients.items():
            values, mean, square = self._weights[name], self._means[name], self._squares[name]
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            spread = np.sqrt(square / (1 - 0.99**self.steps)) + 1e-6
            values -= rate * (mean / spread + self._decay * values)
