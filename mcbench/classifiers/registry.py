"""The built-in classifiers, in the order of their rows in a table."""

from mcbench.classifiers import ceiling, confinement, gyration, mle, msd, vbspt
from mcbench.classifiers.switching import classifier
from mcbench.core.methods import Classifier

_CLASSIFIERS: tuple[Classifier, ...] = (
    msd.Msd(),
    confinement.Confinement(),
    gyration.Gyration(),
    mle.Mle(),
    vbspt.Vbspt(),
    classifier.Switching(),
    ceiling.Ceiling(),
)
CLASSIFIERS = {each.name: each for each in _CLASSIFIERS}
