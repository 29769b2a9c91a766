"""`python -m benchmarks [NAME ...]` prints the tables of docs/performance.md."""

import sys

from . import (
    bodies,
    characters,
    chart,
    checks,
    desyncs,
    internet,
    launches,
    migration,
    network,
    overhead,
    paths,
    replays,
    rollbacks,
    saves,
    space,
    steps,
    subset,
    thin,
    views,
)

SUITES = {
    "headline": rollbacks.headline,
    "compiled": steps.compiled,
    "columns": steps.columns,
    "timeline": rollbacks.timeline,
    "today": rollbacks.today,
    "saving": steps.saving,
    "update": overhead.update,
    "multiply": overhead.multiply,
    "import": overhead.importing,
    "launch": launches.launches,
    "calls": subset.call_sites,
    "paths": subset.a_star,
    "find": paths.across_a_map,
    "flow": paths.fields,
    "rays": space.rays,
    "quaternion": space.turning,
    "character3": space.walking,
    "character": characters.walking,
    "sort": subset.sorting,
    "bodies": bodies.everything,
    "check": checks.against_the_first_release,
    "hour": overhead.hour,
    "simulate": overhead.virtual,
    "replay": replays.hour,
    "table": replays.table,
    "desync": desyncs.repair,
    "resume": saves.resuming,
    "view": views.reading,
    "identity": views.identity,
    "smoothness": views.smoothness,
    "predict": thin.prediction,
    "shots": thin.shots,
    "thin": thin.crowd,
    "stalls": network.stalls,
    "defaults": network.defaults,
    "bad-peer": network.one_bad_peer,
    "pacing": network.pacing,
    "traffic": network.traffic,
    "crowd": network.crowd,
    "quic": internet.update,
    "relay": internet.relay,
    "takeover": migration.losing_the_host,
    "heirs": migration.without_a_fault,
    "hints": migration.hints,
    "chart": chart.draw,
}

if unknown := set(sys.argv[1:]) - set(SUITES):
    raise SystemExit(f"there is no benchmark {', '.join(sorted(unknown))}; there are: {', '.join(SUITES)}")
print("| Measure | Result | Target |\n|---|---|---|")
for name in sys.argv[1:] or list(SUITES)[:-1]:  # the chart is drawn only on request
    SUITES[name]()
