"""Every tuning constant of the sampler. None of them has the units of a parameter."""

from dataclasses import dataclass, replace

# The error to aim for by default, and the most that is accepted where more would be costly.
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
LEAPFROG_STEPS = 8
SETTLING_BLOCKS = 6
FLIPS = 8  # categories changed one by one in a round; more than so many change in sets
FUNNEL_DEPTH = 2.0  # a scale whose log falls this far below its median makes a funnel

# Latent variables
MAX_DENSE_DIMENSION = 1000  # for the proposal, and for a block with no sparsity
PLAIN_DIMENSION = 41  # up to it, the whole model is tried first
EASY_ESS = 0.25  # of the first fit, above which nothing is integrated out
FEW_GROUPS = 4
SMALL_GROUP = 8  # up to this size, a group's Hessian is taken to be dense
LOGISTIC_GROUP = 24  # up to this size, its draws have heavy tails
MAX_COMBINATIONS = 32  # of one group's categories
NEWTON_STEPS = 8
NEWTON_TOLERANCE = 0.8
NEWTON_DIFFERENCE = 1e-6
LATTICE_DOUBLINGS = 7
USUAL_SCALE, USUAL_PRIORITY = 0.7, 0.3  # of the draws that don't rely on a group's mode
NOISE = 1.0  # the largest variance of the log density at one point
EXACT_NOISE = 1e-5
INSEPARABLE_SHARE = 0.002
TRIAL_MICROSECONDS = 50_000

# Mode search
STARTS_PER_DIMENSION = 128
MAX_STARTS = 1024
MIXTURE_STARTS_FACTOR = 4  # a mixture in the model makes hidden modes likely
SEARCH_STEPS = 80
SEARCH_MICROSECONDS = 5000  # for one evaluation at every start
THIN_COVER = 30.0  # an optimum is worth a look this far below the ratio that counts as uncovered
MAX_FALSE_MODES = 24
MAX_MODES = 64
THIN_MODE, NEGLIGIBLE_MODE = 0.002, 3e-5  # mass under thin cover and under none that makes a mode

# The proposal
MIXTURE_DIMENSION = 40  # above it, only the conditioners get more than one component
MAX_CONDITIONERS = 8
MAX_CATEGORY_FEATURES = 40
MIN_GAIN = 0.01  # nats per held-out point that a richer fit must earn
MIN_FLOW_POINTS = 200
FEATURE_EVIDENCE = 12.0  # about the squared z score that a feature needs
CLOSE_FIT = 0.05  # variance of the log weights
SMALL_FIT = 12
GOOD_ESS, FAIR_ESS, POOR_ESS = 0.8, 0.4, 0.08
BURN_IN_ROUNDS = 4
FIT_SHARE, WIDE_SHARE, EARLY_SHARE = 0.90, 0.06, 0.04

# The estimate
LAST_TEMPERATURE = 0.9
MAX_ESTIMATE_TEMPERATURES = 100
REPLICATES = 32
REPLICATE_POINTS = 1024
MAX_REPLICATE_POINTS = 16384
CHEAP_ERROR = 0.0007
CHEAP_MICROSECONDS = 600_000  # for replicates that go on towards that error
AIM_MICROSECONDS = 1_200_000  # and for those that go on towards the default target
MAX_EVALUATIONS = 2**20  # with an explicit target error, 8 times as many
KEPT_COST = 40  # microseconds a particle, above which replicates are kept for posterior draws
KEPT_NUMBERS = 2**21
PARTING_MICROSECONDS = 300  # for the moves of each posterior draw

# The checks
UNCOVERED_RATIO = 1000.0  # posterior density over proposal density
MAX_MISSED_MASS = 0.005
DRAWS_WORTH_ONE = 2  # validation draws come from chains
JUMP_MICROSECONDS = 400_000  # for the jumps of one sample of validation draws
UNSEEN_MASS = 0.001
UNMET_WEIGHT = 8.0  # in mean weights
SHORTFALL_FACTOR = 2.0  # on horseshoe priors, validation draws show about half of what is lacking
SKEWED_SPREAD = 0.1  # SD of the replicates' logs, above which their mean is far from normal
FAITHFUL_ESS = 0.89  # the defensive components alone bring a perfect fit down to about 0.92
MAX_UNDEFINED_SHARE = 0.005


@dataclass(frozen=True)
class Effort:
    """How hard one attempt works, and whether it integrates latent variables out."""

    particles: int
    move_rounds: int
    leaps: int  # trajectories that forget too little are doubled while they are shorter
    refits: int
    components: int
    single_step_ess: float  # below this relative ESS, the replicates temper
    tempering_ess: float  # what each temperature keeps
    collapses: bool = True


_FIRST = Effort(
    particles=2048,
    move_rounds=3,
    leaps=12,
    refits=4,
    components=16,
    single_step_ess=0.02,
    tempering_ess=0.6,
)
_HARDER = Effort(
    particles=4096,
    move_rounds=5,
    leaps=32,
    refits=6,
    components=32,
    single_step_ess=0.2,
    tempering_ess=0.8,
)
ATTEMPTS = (_FIRST, _HARDER, replace(_HARDER, tempering_ess=0.9, collapses=False))
