"""Answers "show me checkout's latency" with a graph, of a usual signal or of any stored metric."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from incidents.diagnosis.evidence import Chart
from incidents.values.mentions import name_words
from incidents.values.units import Unit
from incidents.values.window import Window
from incidents.values.words import tokens
from integrations.protocol.metric_names import infer
from integrations.protocol.queries import ListMetricNames
from integrations.protocol.questions import ListSignals, ReadExpression, ReadSignal
from integrations.protocol.source import Source
from integrations.protocol.telemetry import Kind, Series, Signal
from investigations.agents.reply import ResponderReply
from investigations.answers import databases
from investigations.answers.asked import PERIOD, Asked
from investigations.engine.collect.survey import METRICS_BEFORE_ALERT
from investigations.engine.scene import Metric
from investigations.tools import nearby, source_calls
from investigations.tools.courses import Course, chart_for, courses_of, headline
from investigations.tools.expression import MOST_SERIES
from investigations.tools.metrics import metric_of, step_for
from investigations.tools.source_calls import SourceReply
from investigations.tools.summary import Summary, amount, clipped
from messages.markup import wording

_TO_SHOW = re.compile(
    r"\b(?:show|graph|plot|chart|draw|display|visuali[sz]e|pull up|bring up|give me"
    r"|(?:can|let|could) (?:i|me|we) see)\b"
)
_FOR_A_FIGURE = re.compile(r"^(?:what|how (?:is|much|many|high))\b")
_OF_SOMETHING_ELSE = re.compile(r"\b(?:deploy\w*|chang\w+|releases?|evidence|why|status)\b")
_METRIC_NAME = re.compile(r"[a-zA-Z_:][a-zA-Z0-9_:]*")
_FILLERS = set(
    tokens(
        "a an the of for on in at to from me us my our its it s is are what how much many high "
        "with and over time now right current currently please pls look looks like does do "
        "metric metrics usage use using service has have that this again by thanks"
    )
)
_KINDS = {
    Kind.ERRORS: "error errors failure failures 5xx 500s",
    Kind.SUCCESS: "success availability",
    Kind.LATENCY: "latency latencies response duration slowness p50 p75 p90 p95 p99",
    Kind.CPU: "cpu processor",
    Kind.MEMORY: "memory mem ram rss",
    Kind.DISK: "disk storage",
    Kind.NETWORK: "network bandwidth",
    Kind.RESTARTS: "restart restarts crashes",
    Kind.TRAFFIC: "traffic request requests throughput rps qps load",
    Kind.SATURATION: "saturation throttling",
}
_WORDS_OF_KINDS = {word for words in _KINDS.values() for word in words.split()} | {"rate"}
_MOST_SIGNALS = 6
_LINES = 4

Offer = tuple[Source, Signal]


async def graph(asked: Asked) -> ResponderReply | None:
    is_explicit = bool(_TO_SHOW.search(asked.words))
    wanted = _wanted(asked)
    is_bare = len(asked.words.split()) <= 4 and not re.match(r"(?:is|are|did|when)\b", asked.words)
    if not (is_explicit or is_bare or _FOR_A_FIGURE.match(asked.words)):
        return None
    if _OF_SOMETHING_ELSE.search(asked.words):
        return None
    if not wanted:
        chart = asked.diagnosis.chart
        if not (is_explicit and chart) or asked.services:
            return None
        cited = asked.behind(asked.diagnosis.support[:2])
        return ResponderReply(text=wording.sentence(chart.title), evidence=cited, chart=chart)
    offers = await _offers(asked)
    typed = [it for it in re.findall(r"[\w:.]*\w", asked.words) if re.search(r"\w[_:]\w", it)]
    typed = [it for it in typed if it not in map(str.lower, asked.services)]
    kind = next((it for it, words in _KINDS.items() if set(words.split()) & set(wanted)), None)
    if not (is_explicit or typed or (kind and _WORDS_OF_KINDS.issuperset(wanted))):
        return None
    named = [it for it in offers if it[1].name.lower() in typed]
    if named and (reply := await _of_signals(asked, named)):
        return reply
    if kind and not typed and _WORDS_OF_KINDS.issuperset(wanted):
        reply = await of_a_kind(asked, kind, wanted) or await databases.inside(asked)
        return reply or (_no_data(asked, kind.value) if is_explicit else None)
    names = await _metric_names(asked)
    exact = [it for it in names if {it.lower(), _stem(it).lower()} & {*typed, "_".join(wanted)}]
    fitting = [it for it in offers if _holds(f"{it[1].name} {it[1].title}", wanted)]
    if not exact and fitting and (reply := await _of_signals(asked, fitting)):
        return reply
    for name in _likeliest(exact or [it for it in names if _holds(it, wanted)]):
        if reply := await _of_a_metric(asked, name, names):
            return reply
    if reply := await databases.inside(asked):
        return reply
    if exact or fitting:
        return _no_data(asked, exact[0] if exact else fitting[0][1].title)
    if kind and not typed and (reply := await of_a_kind(asked, kind, wanted)):
        return reply
    said, known = (
        clipped(typed[0] if typed else " ".join(wanted), 80),
        [it.name for _, it in offers],
    )
    hint = await asked.inquiry.offload(_closest, said, names or known)
    return ResponderReply(text=f"I find no metric called “{said}”. {hint}".strip())


async def of_a_kind(asked: Asked, kind: Kind, words: Sequence[str] = ()) -> ResponderReply | None:
    """The service's own signal of that kind. `words`, such as p99, choose among several."""

    def misfit(offer: Offer) -> tuple[int, bool, bool, int]:
        signal = offer[1]
        shared = len(set(words) & set(tokens(f"{signal.name} {signal.title}")))
        return -shared, signal.outbound, signal.shared, len(signal.title)

    fitting = sorted((it for it in await _offers(asked) if it[1].kind is kind), key=misfit)
    return await _of_signals(asked, fitting)


def _wanted(asked: Asked) -> list[str]:
    """The words that are left to say which metric."""
    rest = _TO_SHOW.sub(" ", PERIOD.sub(" ", asked.words))
    names = {word for name in asked.services for word in (*tokens(name), *name_words(name))}
    names |= {f"{word}s" for word in names} | {"db", "database", "cache"} if names else set()
    return [word for word in re.findall(r"[a-z0-9]+", rest) if word not in _FILLERS | names]


def _holds(name: str, wanted: Sequence[str]) -> bool:
    parts = {part.removesuffix("s") for part in re.findall(r"[a-z0-9]+", name.lower())}
    return all(word.removesuffix("s") in parts for word in wanted)


def _stem(name: str) -> str:
    return re.sub(r"_(?:bucket|total)$", "", name)


def _likeliest(names: Sequence[str]) -> list[str]:
    """A histogram is meant by its buckets."""
    return sorted(names, key=lambda it: (it.endswith(("_sum", "_count")), len(_stem(it)), it))[:3]


def _closest(said: str, known: Sequence[str]) -> str:
    words = set(re.findall(r"[a-z0-9]{3,}", said))
    near = [name for name in known if words & set(tokens(name))] or known
    return str(source_calls.unknown("metric", said, near[:2000])).partition(". ")[2] if near else ""


def _window(asked: Asked) -> Window:
    return source_calls.last(asked.inquiry, asked.minutes_from(METRICS_BEFORE_ALERT))


async def _offers(asked: Asked) -> list[Offer]:
    question = ListSignals(window=_window(asked), scope=asked.inquiry.scope)
    if not source_calls.answering(ListSignals)(asked.inquiry):
        return []
    replies = await source_calls.ask_all(asked.inquiry, question)
    return [(reply.source, signal) for reply in replies for signal in reply.records]


async def _metric_names(asked: Asked) -> list[str]:
    """Only these are ever written into a query, and never a person's own text."""
    question = ListMetricNames(window=_window(asked), scope=asked.inquiry.scope)
    listed = source_calls.records_of(await source_calls.ask_if_able(asked.inquiry, question))
    names = (each.labels["__name__"] for each in listed)
    return [name for name in names if _METRIC_NAME.fullmatch(name)]


async def _of_signals(asked: Asked, offers: Sequence[Offer]) -> ResponderReply | None:
    window = _window(asked)
    inquiry = nearby.knowing(asked.inquiry, asked.diagnosis)
    for source, signal in offers[:_MOST_SIGNALS]:
        near = () if asked.services else await nearby.instead_of_all(inquiry, signal)
        question = ReadSignal(
            window=window,
            scope=asked.inquiry.scope,
            signal=signal,
            step=step_for(window),
            services=tuple(asked.services) or near,
        )
        if reply := await _shown(
            asked, await source_calls.ask(asked.inquiry, source, question), signal
        ):
            only = " I read only the services near this incident." * bool(near)
            return reply.model_copy(update={"text": reply.text + only})
    return None


async def _of_a_metric(asked: Asked, name: str, names: Sequence[str]) -> ResponderReply | None:
    window = _window(asked)
    step = max(step_for(window), 15.0)
    counts_up = name.endswith("_total") or (
        name.endswith(("_count", "_sum")) and f"{name.rpartition('_')[0]}_sum" in names
    )
    expression, signal = _reading_of(name, counts_up, f"{max(round(2 * step), 120)}s")
    for query in (expression, f"topk({_LINES}, {expression})"):
        question = ReadExpression(
            window=window, scope=asked.inquiry.scope, expression=query, step=step
        )
        reply = (await source_calls.ask_all(asked.inquiry, question))[0]
        own = [series for series in reply.records if _is_of(series, asked.services)]
        if len(own) <= MOST_SERIES or asked.services:
            break
    kept = replace(reply, answer=replace(reply.answer, records=own[:MOST_SERIES]))
    return await _shown(asked, kept, signal)


def _reading_of(name: str, counts_up: bool, span: str) -> tuple[str, Signal]:
    """A counter is shown as its rate, and a histogram as its 95th percentile."""
    meaning = infer(_stem(name) if name.endswith("_bucket") else name)
    if name.endswith("_bucket"):
        rates = f"sum without (instance, pod) (rate({name}[{span}]))"
        title = f"{_stem(name)} (p95)"
        return f"histogram_quantile(0.95, {rates})", Signal(name, Kind.OTHER, meaning.unit, title)
    if counts_up:
        unit = Unit.BYTES_PER_SECOND if "_bytes" in name else Unit.PER_SECOND
        return f"rate({name}[{span}])", Signal("rate", Kind.OTHER, unit, f"{name} (rate)")
    return name, Signal("level", Kind.OTHER, meaning.unit, name)


def _is_of(series: Series, services: Sequence[str]) -> bool:
    return not services or not {series.service, *series.labels.values()}.isdisjoint(services)


async def _shown(asked: Asked, reply: SourceReply[Series], signal: Signal) -> ResponderReply | None:
    drawn = await asked.inquiry.offload(
        _drawn, metric_of(reply, signal), asked.inquiry.service, asked.inquiry.as_of
    )
    if drawn is None:
        return None
    text, chart = drawn
    evidence = source_calls.output([(reply, Summary(text))]).evidence
    return ResponderReply(text=text, evidence=evidence, chart=chart)


def _drawn(metric: Metric, subject: str | None, now: datetime) -> tuple[str, Chart] | None:
    courses = courses_of([metric])
    # The incident's own service leads, where it has something to show.
    courses.sort(key=lambda it: not (it.moved and it.series.service == subject))
    if not courses:
        return None
    labelled = [(_label(course, courses[:_LINES]), course) for course in courses[:_LINES]]
    label, first = labelled[0]
    title = text = headline(label, first).strip()
    if first.shift:
        since = timedelta(seconds=now.timestamp() - first.shift.onset)
        text += (
            f", {wording.exact_length(since)} ago" if since.total_seconds() >= 5 else ", just now"
        )
    last = amount(float(first.raw.values[-1]), first.signal.unit)
    text += f". It {'was last' if first.stopped else 'is now'} {last}."
    if len(courses) > _LINES:
        which = ", those that moved most" if first.moved else ""
        text += f" The graph has {_LINES} of {len(courses):,} series{which}."
    return text, chart_for(title, labelled)


def _label(course: Course, among: Sequence[Course]) -> str:
    """Its service, and only the labels that tell it from that service's other lines."""
    series = course.series
    kin = [it.series for it in among if it.series.service == series.service]
    telling: list[str] = []
    for key, value in sorted(series.labels.items(), key=lambda pair: (len(pair[1]), pair)):
        alike = [other for other in kin if other.labels.get(key) == value]
        telling += [value] * (len(alike) < len(kin))
        kin = alike
    is_named = any(value.startswith(series.service) for value in telling)
    return clipped(" ".join(telling if is_named else (series.service, *telling)), 60)


def _no_data(asked: Asked, what: str) -> ResponderReply:
    whose = f" for {wording.listed(asked.services)}" if asked.services else ""
    period = wording.length(timedelta(minutes=asked.minutes_from(METRICS_BEFORE_ALERT)))
    return ResponderReply(text=f"I have no data on {clipped(what)}{whose} in the last {period}.")
