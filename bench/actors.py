#!/usr/bin/env python3
"""Times actor calls and starts beside Ray's, on one node and across two, and beside bare ZeroMQ."""

from harness import BUILD, PEERS, RAYLITE, cluster, medians, parse_arguments, print_table, run

ACTORS = BUILD / "bench/actors"
FIGURES = {
    "round_trip_us": "A call's round trip, µs",
    "pipelined_calls_per_s": "Pipelined calls a second",
    "argument_64mb_gb_per_s": "A 64 MB argument, summed, GB/s",
    "actors_started_per_s": "Actors started a second",
}


def measure(python: str) -> dict[str, float]:
    with cluster() as home:
        records = {"raylite": run([ACTORS, "calls"])[0] | run([ACTORS, "spawn"])[0]}
        address = run([RAYLITE, "status", "--json"])[0]["address"]
        join = [RAYLITE, "start", "--address", address, "--token-file", home / "token", "--json"]
        other = run(["env", f"RAYLITE_HOME={home / 'other'}", *join])[0]["node"]
        records["two nodes"] = run([ACTORS, "calls", other])[0]
    records["ZeroMQ"] = run([ACTORS, "zeromq"])[0]
    records["Ray"] = run([python, PEERS / "ray_actors.py"])[-1]
    return {f"{who} {name}": value for who, record in records.items() for name, value in record.items()}


def main() -> None:
    arguments = parse_arguments(__doc__, lambda parser: parser.set_defaults(rounds=5))
    figures = medians(arguments.rounds, lambda: measure(arguments.python))
    rows = [["", "Ray", "raylite", "raylite over Ray", "Across two nodes", "Bare ZeroMQ"]]
    for name, title in FIGURES.items():
        ray, ours, apart, bare = (figures.get(f"{who} {name}", 0) for who in ("Ray", "raylite", "two nodes", "ZeroMQ"))
        cells = [f"{value:,.{0 if value > 20 else 1}f}" if value else "" for value in (ray, ours, apart, bare)]
        rows.append([title, *cells[:2], f"{ray / ours if name.endswith('_us') else ours / ray:.1f}×", *cells[2:]])
    print_table(rows)
    with cluster():
        print_table([["At scale", ""], *([name, f"{value:.2f}"] for name, value in run([ACTORS, "scale"])[0].items())])


if __name__ == "__main__":
    main()
