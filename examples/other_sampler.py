"""A scenario's posterior and evidence from nautilus (pip install nautilus-sampler)."""

import nautilus
import numpy as np

import nsmpi

study = nsmpi.load_study("paper")
target = study.target("nicer")

sampler = nautilus.Sampler(
    prior=study.priors.transform,  # from the unit cube to the columns study.priors.names
    likelihood=lambda theta: target.evaluate(theta)[0],  # -inf where a filter rejects the EOS
    n_dim=target.dimension,
    vectorized=True,
    n_live=500,
    n_networks=0,  # Its networks would take longer than the likelihood calls that they save.
    seed=1,
)
sampler.run(n_eff=3000, discard_exploration=True)

theta, log_weights, _ = sampler.posterior()
weights = np.exp(log_weights)
radii = study.solve(theta[weights > 0])["R_1.4"]
ln_z, ln_z_error = sampler.log_z, sampler.n_eff**-0.5
mean_radius = np.average(radii, weights=weights[weights > 0])
print(f"ln Z = {ln_z:.3f} +- {ln_z_error:.3f}; mean R_1.4 = {mean_radius:.2f} km")
