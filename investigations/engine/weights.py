"""Every hand-set number of the engine's judgement, in the order of the stages that read them.

`python -m benchmarks.sensitivity` shifts each in turn and switches its rule off, so code reads a
number where it uses it, and never copies one at import. Times are in seconds, and a strength, a
share or a chance is from 0 to 1. A name that ends in `_half` is the amount that counts for half.
"""

from dataclasses import dataclass

# What a clue's strength means, in every stage.


@dataclass(frozen=True)
class ClueWeights:
    evident: float = 0.5  # from which what it says is taken as so
    telling: float = 0.4  # from which it bears on how other clues are read
    notable: float = 0.25  # from which it is worth blaming, or reading
    faint: float = 0.1  # under which a symptom counts as absent
    faintest: float = 0.05  # under which a shift makes no clue
    comparable: float = 0.5  # the share of the strongest clue from which another counts with it
    misfit: float = 0.5  # what is left if it is of the wrong kind, too late, or denied by metrics


# Collecting: where to look in a large fleet.


@dataclass(frozen=True)
class TrailWeights:
    slower: float = 1.2  # times the usual latency, from which a glance calls it trouble
    more: float = 1.5  # the same, for anything else
    lately: float = 120.0  # what a glance takes for now
    young: float = 1800.0  # a history so short that only its start can be taken for normal
    fewest_failures: float = 0.001
    silent: float = 0.3  # how bad it looks to have stopped reporting
    strain: float = 0.6  # and to use far more of a resource
    telling: float = 0.35  # the least score or blame that bears on where to look next
    mentioned: float = 0.25  # the least strength of a clue for which a service's metrics are read
    rival: float = 0.75  # the share of the first suspect's score from which another is followed


# Detecting: what is unusual in a series or a stream.


@dataclass(frozen=True)
class SeriesWeights:
    most_samples: int = 150  # beyond which neighbours are averaged
    latest_samples: int = 3  # that say where a series stands now
    fewest_samples: int = 4  # that show a series' habits
    scrape_lag: float = 15.0
    stale_after: float = 300.0  # with no sample, after which a series says nothing of now
    stale_steps: float = 2.0  # the same, for a series whose samples are far apart
    climb_marks: int = 6  # at each of which a raw counter or a leak must have climbed
    counter_resets: float = 0.05  # the share of a counter's steps that may fall
    zeros_before_one_sample: int = 10


@dataclass(frozen=True)
class ShiftWeights:
    recovery: float = 120.0  # back at normal, after which a fault counts as over
    recovery_share: float = 0.125  # the same, as a share of a short series
    normal_spreads: float = 3.0  # the half-width of the normal range
    least_spread: float = 0.02  # as a share of the usual level
    least_spread_of_one: float = 0.2  # few samples say little of the wobble, so assume more
    fewest_baseline: int = 3  # samples from which the usual level and wobble can be told
    jump_quantile: float = 0.8  # of the jumps between neighbours, which gives the wobble
    high_from: float = 0.5  # the share of a rise from which a sample counts as high
    foot: float = 0.05  # the share of a rise at which it began
    full_samples: int = 3  # a blip is neither this many samples long
    full_seconds: float = 60.0  # nor this
    telling_samples: int = 4  # beyond which more samples add no surprise
    chance_surprise: float = 2.0  # in spreads; noise gives this much
    surprise_half: float = 4.0
    most_surprise: float = 100.0
    precedents_half: float = 2.5  # earlier stretches that were as high
    if_fallen_back: float = 0.5  # what is left where the last sample is not high


@dataclass(frozen=True)
class SizeWeights:
    change_half: float = 0.1  # a share of the level, where the kind of signal is not known
    failures_half: float = 0.01  # a share of the requests
    share_half: float = 0.3  # of the instances, or of what was left under a limit
    most_of_a_limit: float = 1.5  # a ratio beyond this is no share of a limit
    latency_half: float = 0.5  # these three are logarithms of the growth
    memory_half: float = 0.4
    growth_half: float = 1.2
    most_growth: float = 100.0  # times, which is what a rise from nothing counts as
    idle_cores: float = 0.05  # less than this is idling, on any machine
    idle_bytes_a_second: float = 100_000.0
    sliver: float = 0.02  # of the highest level, which is typical where most show nothing
    noticeable_delay: float = 0.05


@dataclass(frozen=True)
class EventWeights:
    fewest: int = 3  # on each side of an onset
    chance_gain: float = 4.0  # in log-likelihood, which most streams show; twice that is half sure
    failing: float = 0.85  # the strength of errors in logs, traces or a rollout's watch
    seldom: float = 0.2  # the most that a routine line or call may have been absent before
    over_below: float = 0.01  # the chance of so long a quiet, were the fault still going on
    groups: int = 60  # into which spans are put, to make a series
    slow_quantile: float = 0.75  # passes over lone outliers, yet sees one slow pod among three


# The detectors: how far each kind of evidence points at its component.


@dataclass(frozen=True)
class SignalWeights:
    down: float = 0.95  # this and the next four are for a large, clear shift
    strong: float = 0.9  # errors, latency, CPU, silence, or a value at its limit
    moderate: float = 0.6  # memory, disk or a queue
    hint: float = 0.3  # more traffic, or a file's signal that no mode explains
    odd: float = 0.2  # anything else
    beside_its_share: float = 0.25  # for an amount, as the share of its limit says more
    agreement: float = 0.5  # the part of a slowdown's strength that needs other percentiles
    restart: float = 0.8
    restart_habit_half: float = 2.0  # earlier restarts
    lately: float = 600.0  # before the alert, for a restart or a cluster's warning
    briefly_silent: float = 0.2  # taken off where only one sample is missing
    least_silence: float = 60.0


@dataclass(frozen=True)
class LeakWeights:
    strength: float = 0.8
    below_the_highest: float = 0.2  # the share of the rise by which its peak may fall short
    fewest_stretches: int = 4  # in each of which it must climb
    least_pace: float = 0.25  # of the mean, in any stretch


@dataclass(frozen=True)
class StateWeights:
    faintest: float = 0.2  # the certainty from which a failure mode holds
    borne_out: float = 0.5  # the power of a young shift's certainty, where a level is wrong too
    shifted_half: float = 0.5  # a share of the level of a file's signal
    frozen: float = 0.75  # for a store whose exporter went silent as requests began to suffer
    frozen_within: float = 150.0  # allows for a scrape each minute
    exporter_lag: float = 45.0  # for which an exporter's last word may outlive its server


@dataclass(frozen=True)
class AlertWeights:
    stated: float = 0.75  # an alert that states a cause
    vague: float = 0.85  # what is left where its words match no known failure
    unfelt: float = 0.5  # and what is left of that while no request suffers
    named_mode: float = 0.8  # an alert that names a mode whose own threshold is not reached


@dataclass(frozen=True)
class ClusterWeights:
    outage: float = 0.8  # the certainty from which a workload is as good as down
    many_victims: int = 3
    lingers_from: float = 1200.0  # before the alert, for an outage that is felt only later
    lingers_until: float = 14_400.0  # any longer, and it has been lived with
    warning_alone: float = 0.7  # a pod's or a node's, with no state to check it against
    warning_hint: float = 0.25


@dataclass(frozen=True)
class TraceWeights:
    own_time: float = 0.8
    delay_growth_half: float = 1.0  # a logarithm
    delay_half: float = 0.5  # a share of a whole request's time
    network_gap: float = 0.9
    vanished_call: float = 0.6
    fewer_calls: float = 0.5  # in a request, which shows that no other took its place


@dataclass(frozen=True)
class LogWeights:
    ticks: int = 180  # of the clock, which stand in for routine lines where only errors are kept
    missing_from_requests: float = 0.8
    missing_from_a_service: float = 0.4
    routine: int = 5  # the fewest times that a line was seen
    unfinished: float = 5.0  # before the last line, within which a request may still be running


@dataclass(frozen=True)
class ChangeWeights:
    same_rollout: float = 300.0  # between two sources' reports
    settling: float = 180.0  # that a rollout takes to replace what runs, and to show in a rate
    late_report: float = 60.0  # a change is often reported when it ends, after its first effects
    delay_half: float = 900.0  # from a change to the trouble
    for_strain: float = 0.6  # any new version strains a little as it starts


# Looking closer and deeper at the suspects.


@dataclass(frozen=True)
class CloserWeights:
    other_parts: float = 0.2  # the most that other parts may move, as a share of the odd one's move
    daily_quantile: float = 0.9  # of an earlier day's values, which is its peak
    as_far_daily: float = 0.7  # the share of the shift that each earlier day must show
    routine: float = 0.9  # the share of its strength that such a shift loses


@dataclass(frozen=True)
class ShapeWeights:
    # The first six are strengths.
    wrong_state: float = 0.8  # unhealthy, full, or with no takers
    failing: float = 0.75  # or blocked
    held_up: float = 0.7  # slow, stalled, or piling up
    new_outcome: float = 0.65
    time_spent: float = 0.6
    shrunk: float = 0.4
    nearly: float = 0.9  # of a limit, or of a backlog's peak
    run_out: float = 0.05  # the share of what was free that may be left
    growth: float = 3.0  # times, for a backlog, failures or a timer
    blocked_growth: float = 5.0
    time_spent_growth: float = 10.0
    least_backlog: float = 5.0
    failures_half: float = 3.0
    delay_half: float = 0.1
    time_spent_half: float = 0.3  # seconds in each second
    outcomes_half: float = 6.0
    least_outcome: float = 0.1  # a share of its work
    shrunk_to: float = 0.5
    counter_steps: int = 8  # that tell a counter from a gauge
    counter_moves: float = 0.2  # a scrape each minute moves it in only one step of four
    fewest_metrics: int = 3  # that tell a target's labels from a metric's


# Ranking: timing, links and blame.


@dataclass(frozen=True)
class TimingWeights:
    slack: float = 90.0  # by which scrapes and rate windows blur a moment
    blurred_steps: float = 3.0
    before_alert_half: float = 1800.0
    after_alert_half: float = 600.0
    complaint_by_rule: float = 0.5  # how clearly the value behind the alert shows its symptom
    complaint_by_events: float = 0.8  # a metric also tells how much harm there is
    trust: float = 1.5  # times the complaint's certainty: how far its onset replaces the alert's
    symptom_power: float = 2.0  # of the overlap in time; slowness and errors reach callers at once
    earlier_power: float = 0.5  # other trouble can build up unfelt


@dataclass(frozen=True)
class LinkWeights:
    likely: float = 0.85  # the chance of a link that is usual, though nothing shows it
    unusual: float = 0.35
    unlikely: float = 0.1
    unconnected: float = 0.4  # the chance that the call graph lacks a path
    past_healthy: float = 0.5  # the chance that trouble passes a service that doesn't show it
    past_unmeasured: float = 0.95
    felt: float = 3.0  # times a caller's symptom: how surely it feels its callee's
    broken_by_its_host: float = 0.5  # the chance that a live host's fault shows in what runs there
    broken_by_a_guess: float = 0.65  # the same for a store's fault, with no link to it


@dataclass(frozen=True)
class BlameWeights:
    excused: float = 0.95  # the most that callees take of a symptom's blame
    by_own_calls: float = 0.5  # how far the same symptom in a service's own calls accounts for it
    by_time_outs: float = 0.3  # and a slow callee for the failures of a caller that isn't slow
    covering: float = 0.7  # the strength of a callee's symptom that covers any of its caller's
    part_power: float = 0.4  # percentiles don't add up and calls repeat, so a part goes a long way
    rare_call_power: float = 0.5  # a rare call still sets its caller's upper percentiles
    starkness_power: float = 4.0
    victims_power: float = 0.5
    expected: float = 0.7  # what is left of the alert's own symptom, which any cause would give
    harmless_calls: float = 0.3  # of a symptom in its calls that its own requests don't show
    passed_on: float = 0.25  # of a proxy's or a probe's symptom
    of_its_host: float = 0.2  # of what every neighbour on the host shows too
    beside_harm: float = 0.45  # of a warning, where an alert tells of more than that
    not_as_expected: float = 0.7  # of a cause that would have shown as another symptom
    unfelt_strain: float = 0.85  # of strain with no symptom beside it


@dataclass(frozen=True)
class ScoreWeights:
    further_clues: float = 0.5  # are seldom independent, so each is divided by this much more
    narrowed: float = 1.1  # of two clues that say the same, one that narrows it down says more
    unseen_callee: float = 0.65  # the strength for one with no metrics, if all its callers suffer
    nobody_if_calm: float = 0.5  # the score at which a lone suspect is an even bet
    nobody_if_hurt: float = 0.4  # plain harm must have some cause
    nobody_if_mapped: float = 0.3  # and a call graph makes it likelier that the cause is in view
    sharpness: float = 4.0  # the power of a score that gives its odds
    surest: float = 0.95


# Reporting.


@dataclass(frozen=True)
class ReportWeights:
    worth_naming: float = 0.35  # the least score for a hypothesis
    worth_listing: float = 0.005  # the least score for a suspect
    unsure: float = 0.55  # just short of "likely"
    unexplained: float = 0.75  # the most, or what is left, where something is left open
    surge: float = 1.5  # times the usual traffic


CLUES = ClueWeights()
TRAIL = TrailWeights()
SERIES = SeriesWeights()
SHIFTS = ShiftWeights()
SIZES = SizeWeights()
EVENTS = EventWeights()
SIGNALS = SignalWeights()
LEAKS = LeakWeights()
STATES = StateWeights()
ALERTS = AlertWeights()
CLUSTER = ClusterWeights()
TRACES = TraceWeights()
LOGS = LogWeights()
CHANGES = ChangeWeights()
CLOSER = CloserWeights()
SHAPES = ShapeWeights()
TIMING = TimingWeights()
LINKS = LinkWeights()
BLAME = BlameWeights()
SCORES = ScoreWeights()
REPORT = ReportWeights()
