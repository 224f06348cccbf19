"""What `reproduce` can draw."""

from mcbench.papers import maps
from mcbench.papers.beyond import figures as beyond_figures
from mcbench.papers.beyond import runs as beyond_runs
from mcbench.papers.bosch import claims as bosch_claims
from mcbench.papers.bosch import figures as bosch_figures
from mcbench.papers.paper import Paper
from mcbench.papers.shuang import claims as shuang_claims
from mcbench.papers.shuang import figures as shuang_figures

PAPERS = {
    "shuang": Paper("Shuang et al. 2013", 10_000, shuang_claims.compute, shuang_figures.draw),
    "bosch": Paper("Bosch et al. 2014", 1000, bosch_claims.compute, bosch_figures.draw),
    "maps": Paper("Correctness maps", 100, maps.compute, maps.draw),
    "beyond": Paper("Beyond the papers", 5000, beyond_runs.compute, beyond_figures.draw),
}
