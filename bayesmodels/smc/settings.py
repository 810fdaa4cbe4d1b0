"""Every tuning constant of the sampler. None of them has the units of a parameter."""

from dataclasses import dataclass, replace
from typing import Literal

# The error to aim for by default, and the most that is accepted once the work limit is reached.
DEFAULT_TARGET_ERROR = 0.004
DEFAULT_ERROR_LIMIT = 0.02
SMALLEST_TARGET_ERROR = 1e-5

# Coordinates
HEAVY_TAIL_RATIO = 6.5  # 99.5% quantile in robust SDs; 2.6 for a normal, 5.1 for t with 3 d.f.

# The start
STAND_IN_TAIL = 1.5  # a flat variable starts as centre + width · sinh(1.5 · standard normal)
MIN_STARTING_POINTS = 64
MAX_FAILED_DRAWS = 0.002
MAX_SEARCH_BATCHES = 500

# Exploration
EXPLORATION_ESS = 0.5
MAX_TEMPERATURES = 400
HAMILTONIAN_DIMENSION = 8  # above it, gradients take over when independent proposals fail
INDEPENDENT_ACCEPTANCE = 0.25
LEAPFROG_STEPS = 5
FUNNEL_DEPTH = 2.0  # a scale whose log falls this far below its median makes a funnel

# Mode search
STARTS_PER_DIMENSION = 128
MAX_STARTS = 1024
MIXTURE_STARTS_FACTOR = 4  # a mixture in the model makes hidden modes likely
SEARCH_STEPS = 80
SEARCH_WORK = 100_000  # starts times the size of the data
THIN_COVER = 30.0  # an optimum is worth a look this far below the ratio that counts as uncovered
MAX_FALSE_MODES = 24
MAX_MODES = 64
NEGLIGIBLE_MODE = 3e-5

# The proposal
MIXTURE_DIMENSION = 40  # above it, only the conditioners get more than one component
MAX_CONDITIONERS = 8
MAX_CATEGORY_FEATURES = 40
MIN_GAIN = 0.01  # nats per held-out point that a richer fit must earn
MIN_FLOW_POINTS = 200
TAIL_EMPHASIS = 0.3
CLOSE_FIT = 0.05  # variance of the log weights
PILOT_POINTS = 4096
PROBE_POINTS = 65536
PROBED_DIMENSION = 12
GOOD_ESS, FAIR_ESS = 0.8, 0.4
LOCAL_ROUNDS = 10
FIT_SHARE, WIDE_SHARE, EARLY_SHARE = 0.90, 0.06, 0.04

# The estimate
TEMPERING_ESS = 0.6
LAST_TEMPERATURE = 0.9
MAX_ESTIMATE_TEMPERATURES = 40
REPLICATES = 32
REPLICATE_POINTS = 1024
MAX_REPLICATE_POINTS = 16384
CHEAP_ERROR = 0.0007
CHEAP_WORK = 6000  # replicates times a rough cost of one particle, in coordinates
MAX_REPLICATES = 1024  # with an explicit target error, 8 times as many

# The checks
UNCOVERED_RATIO = 1000.0  # posterior density over proposal density
MAX_MISSED_MASS = 0.002
UNSEEN_MASS = 0.001
SHORTFALL_FACTOR = 2.0  # on horseshoe priors, validation draws show about half of what is lacking
SKEWED_SPREAD = 0.1  # SD of the replicates' logs, above which their mean is far from normal
FAITHFUL_ESS = 0.89  # the defensive components alone bring a perfect fit down to about 0.92
MAX_UNDEFINED_SHARE = 0.005


@dataclass(frozen=True)
class Effort:
    """How hard one attempt works, and how it treats hierarchical variables."""

    particles: int
    move_rounds: int
    refits: int
    components: int
    single_step_ess: float  # below this relative ESS, the replicates temper
    centring: Literal["adaptive", "centred", "non-centred"]


_FIRST = Effort(
    particles=2048,
    move_rounds=3,
    refits=4,
    components=16,
    single_step_ess=0.08,
    centring="adaptive",
)
_HARDER = Effort(
    particles=4096,
    move_rounds=5,
    refits=6,
    components=32,
    single_step_ess=0.4,
    centring="non-centred",
)
ATTEMPTS = (_FIRST, _HARDER, replace(_HARDER, centring="centred"))
