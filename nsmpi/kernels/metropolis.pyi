from nsmpi.arrays import Floats, Ints

class Mixture:
    size: int
    dimension: int
    tails: int
    def __init__(self, weights: Floats, means: Floats, covariances: Floats, tails: int) -> None: ...
    def moments(self, points: Floats, weights: Floats) -> tuple[Floats, Floats, Floats, float]: ...

class Moves:
    points: Floats
    units: Floats
    log_prior_ratios: Floats
    log_likelihoods: Floats
    path: Ints
    independent: Ints
    def __init__(
        self,
        mixture: Mixture,
        normals: Floats,
        uniforms: Floats,
        chi_squares: Floats,
        local_share: float,
        step_size: float,
        start: Floats,
        start_log_likelihood: float,
    ) -> None: ...
    def walk(self, depth: int) -> Ints: ...
    def tally(self, tallies: Floats) -> None: ...

def to_unit(points: Floats) -> Floats: ...
