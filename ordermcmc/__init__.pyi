# The public names. Each is imported on first use, so that `--help` answers at once.
from . import examples as examples
from . import plots as plots
from .api.compare import compare as compare
from .api.difference import difference as difference
from .api.pipeline import NotConvergedWarning as NotConvergedWarning
from .api.pipeline import RunWarning as RunWarning
from .api.pipeline import exact as exact
from .api.pipeline import sample as sample
from .api.posterior import Posterior as Posterior
from .api.posterior import load as load
from .api.scoring import dag_score as dag_score
from .api.scoring import entropy as entropy
from .api.scoring import family_score as family_score
from .api.scoring import mutual_information as mutual_information
from .api.sensitivity import sensitivity as sensitivity
from .core.errors import InputError as InputError
from .core.errors import TooLargeError as TooLargeError
from .core.graphs.distance import shd as shd
from .core.graphs.independence import d_separated as d_separated
from .core.graphs.independence import independencies as independencies
from .core.graphs.independence import is_imap as is_imap
from .effects.total import Effect as Effect
from .io.graphs import to_dagitty as to_dagitty
from .io.graphs import to_dot as to_dot
from .io.graphs import to_networkx as to_networkx
from .io.graphs import write_dot as write_dot
from .io.graphs import write_graphml as write_graphml
from .io.networks import from_pgmpy as from_pgmpy
from .io.networks import read_bif as read_bif
from .networks.fitting import fit as fit
from .networks.naive_bayes import BernoulliNaiveBayes as BernoulliNaiveBayes
from .networks.naive_bayes import MultinomialNaiveBayes as MultinomialNaiveBayes
from .networks.naive_bayes import naive_bayes as naive_bayes
from .networks.network import Network as Network
from .queries.consensus import Consensus as Consensus

__version__: str
