"""The built-in estimators, in the order of their rows in a table."""

from mcbench.core.methods import Estimator
from mcbench.estimators import bound, common, cve, directed, mle1, mle2, olsf, pooled, population

_ESTIMATORS: tuple[Estimator, ...] = (
    mle1.Mle1(),
    mle2.Mle2(),
    olsf.Olsf(),
    cve.Cve(),
    directed.Directed(),
    pooled.Pooled(),
    population.Population(),
    common.Common(),
    bound.Bound(),
)
ESTIMATORS = {estimator.name: estimator for estimator in _ESTIMATORS}
