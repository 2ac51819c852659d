"""
An fMRI map as a prior
======================

Three visual areas respond one after the other, as in Yoshioka et al. (2008). We localise them with
a right fMRI map, with one that has false blobs, and with none.
"""

# %%
# The areas lie in the left occipital lobe, and peak at 93, 110 and 131 ms.

import matplotlib.pyplot as plt
import mne
import nibabel as nib
import numpy as np

import mne_bayes_inverse as mbi

head = mbi.simulation.template_head("neuromag")
forward, where = head.forward, {"subjects_dir": head.subjects_dir}
points = mne.head_to_mni(forward["source_rr"], head.subject, forward["mri_head_t"], **where)
areas = {"V1": (-10, -98, 0), "V2/3": (-22, -92, 16), "V4": (-34, -84, -12)}
centres = [np.linalg.norm(points - place, axis=1).argmin() for place in areas.values()]

times = np.arange(250) / 1000
courses = 15e-9 * np.exp(-0.5 * ((times - [[0.093], [0.110], [0.131]]) / 0.012) ** 2)
fixed = mne.convert_forward_solution(forward, force_fixed=True)
noise = mbi.simulation.simulate_evoked(
    head.info, forward, amplitude=2e-14, snr_db=-100, n_times=250
)
evoked = mne.EvokedArray(fixed["sol"]["data"][:, centres] @ courses + noise.evoked.data, head.info)

# %%
# Our t-maps are NIfTI images in MNI space, as an fMRI analysis would give them.

affine = nib.affines.from_matvec(2 * np.eye(3), (-90, -126, -72))
voxels = nib.affines.apply_affine(affine, np.moveaxis(np.indices((91, 109, 91)), 0, -1))


def blobs(places, height):
    gaps = np.min([np.linalg.norm(voxels - place, axis=-1) for place in places], axis=0)
    return height * 0.5 ** ((gaps / 5) ** 2)


right = blobs(points[centres], 8)
false = blobs(np.random.default_rng(0).choice(points[points[:, 1] < -70], 20), 4)
priors = {
    name: mbi.fmri_prior(nib.Nifti1Image(t, affine), forward, space="mni", threshold=2, **where)
    for name, t in {"Right map": right, "False blobs": np.maximum(right, false)}.items()
}

# %%
# The evidence tells which prior suits the data best.

fits = {
    name: mbi.make_hierarchical_bayes(evoked, forward, noise.noise_cov, loose=0, prior=prior)
    for name, prior in (priors | {"No map": None}).items()
}
estimates = {name: fit.apply(evoked) for name, fit in fits.items()}
for name, fit in fits.items():
    response = estimates[name].copy().crop(0.08, 0.145)
    print(
        f"{name:12} evidence {fit.evidence - fits['No map'].evidence:4.0f}, "
        f"correlation {mbi.metrics.correlation(response, priors['Right map']):.2f}, "
        f"Hamming {mbi.metrics.hamming(response, priors['Right map']):.3f}"
    )

# %%
# The data switch the false blobs off.

fig = fits["False blobs"].plot(evoked)

# %%
# In each area, we search for the region and the time of interest.

fig, panels = plt.subplots(1, 3, figsize=(11, 3), sharey=True, layout="constrained")
for axes, (name, stc) in zip(panels, estimates.items(), strict=True):
    for area, centre in zip(areas, centres, strict=True):
        seed = forward["src"][0]["vertno"][centre]
        (label,) = mne.grow_labels(head.subject, seed, 10, 0, **where)
        roi = mbi.metrics.find_roi(stc, forward, label=label)
        axes.plot(times, 1e9 * roi.course, label=f"{area}, {1e3 * roi.time:.0f} ms")
    axes.set(title=name, xlabel="Time (s)")
    axes.legend()
panels[0].set_ylabel("Mean current (nAm)")
plt.show()
