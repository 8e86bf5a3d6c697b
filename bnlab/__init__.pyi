from . import plot as plot
from . import report as report
from .advice.advise import advise as advise
from .checking import check as check
from .classifier.bayes import BayesClassifier as BayesClassifier
from .classifier.conjugate import ConjugateClassifier as ConjugateClassifier
from .comparison.compare import compare as compare
from .core.series import lagged as lagged
from .generation.network_files import load_network as load_network
from .generation.random_networks import random_network as random_network
from .graph import Graph as Graph
from .graph.conversions import as_graph as as_graph
from .learning.graph_scores import graph_score as graph_score
from .learning.graph_scores import local_score as local_score
from .learning.methods import learn as learn
from .learning.posterior.edges import edge_probabilities as edge_probabilities
from .models.fitting import fit as fit
from .reading.graph_files import load_graph as load_graph
from .reading.table_files import read_table as read_table
from .reporting.explorer import explore as explore
from .simulation import simulate as simulate
from .study.results import load_results as load_results
from .study.running import run_study as run_study

__version__: str
