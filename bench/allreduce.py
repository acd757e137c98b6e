#!/usr/bin/env python3
"""Times allreduce beside Gloo and Open MPI on two ranks, and against the bound of slow links on 4 and 8 nodes."""

import contextlib
import subprocess
from pathlib import Path

from harness import BUILD, PEERS, RAYLITE, cluster, medians, parse_arguments, print_table, run

ALLREDUCE = BUILD / "bench/allreduce"
SIZES = {"4 B": 4, "4 KiB": 4 << 10, "256 KiB": 256 << 10, "4 MiB": 4 << 20, "64 MiB": 64 << 20}
LINK_MBIT, LINK_BYTES = 200, 16 << 20


def two_ranks(python: str) -> dict[str, float]:
    sizes = SIZES.values()
    records = {}
    with cluster():
        for name, kind in (
            ("shareable buffers", "shareable"),
            ("ordinary buffers", "ordinary"),
            ("TCP, encrypted", "ring"),
        ):
            records[f"raylite, {name}"] = run([ALLREDUCE, kind, 2, *sizes])[0]
    with cluster("--trusted-network"):
        records["raylite, TCP in the clear"] = run([ALLREDUCE, "ring", 2, *sizes])[0]
        records["Bare ZeroMQ, the same bytes in the clear"] = run([ALLREDUCE, "zeromq", 2, *sizes])[0]
    for name, transport in (("shared memory", "vader"), ("TCP", "tcp")):
        mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", 2, "--mca", "btl_tcp_if_include", "lo"]
        choice = ["--mca", "oob_tcp_if_include", "lo", "--mca", "pml", "ob1", "--mca", "btl", f"self,{transport}"]
        records[f"Open MPI, {name}"] = run([*mpirun, *choice, BUILD / "allreduce_mpi", *sizes])[0]
    torchrun = [python, "-m", "torch.distributed.run", "--master-addr", "127.0.0.1", "--nproc-per-node", 2]
    records["Gloo, TCP"] = run([*torchrun, PEERS / "allreduce_gloo.py", *sizes])[-1]
    return {f"{who}|{size}": value for who, record in records.items() for size, value in record.items()}


def add_host(stack: contextlib.ExitStack, index: int, home: Path, head: str) -> None:
    """A node in a network namespace of its own, behind a link that limits what it sends."""
    holder = subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; exec sleep infinity"], stdout=subprocess.PIPE)
    stack.callback(holder.kill)
    next(iter(holder.stdout or []))
    there = ["nsenter", "--target", holder.pid, "--net", "env", f"RAYLITE_HOME={home / str(index)}"]
    run(["sh", "-c", f"ip link add p{holder.pid} type veth peer name wire netns {holder.pid}"])
    run(["ip", "link", "set", f"p{holder.pid}", "master", "hub", "up"])
    limit = f"tc qdisc add dev wire root tbf rate {LINK_MBIT}mbit burst 64kb latency 20ms"
    run(
        [
            *there,
            "sh",
            "-c",
            f"ip address add 10.78.0.{index + 2}/24 dev wire; ip link set wire up; ip link set lo up; {limit}",
        ]
    )
    run([*there, RAYLITE, "start", "--address", head, "--token-file", home / "token", "--cpus", 1])
    stack.callback(run, [*there, RAYLITE, "stop"])


def share_of_bound(nodes: int) -> float:
    """Each link must carry 2(n - 1)/n of the buffer. Headers and acknowledgements count against raylite."""
    with cluster("--host", "10.78.0.1", "--cpus", 0) as home, contextlib.ExitStack() as hosts:
        for index in range(nodes):
            add_host(hosts, index, home, run([RAYLITE, "status", "--json"])[0]["address"])
        microseconds: float = run([ALLREDUCE, "apart", nodes, LINK_BYTES])[0][str(LINK_BYTES)]
    return 2 * (nodes - 1) / nodes * LINK_BYTES * 8 / LINK_MBIT / microseconds


def main() -> None:
    arguments = parse_arguments(__doc__, lambda parser: None)
    run(["mpicc", "-O2", PEERS / "allreduce_mpi.c", "-o", BUILD / "allreduce_mpi"])
    figures = medians(arguments.rounds, lambda: two_ranks(arguments.python))
    rows = [["Microseconds", *SIZES]]
    for who in dict.fromkeys(name.split("|")[0] for name in figures):
        times = [figures[f"{who}|{size}"] for size in SIZES.values()]
        rows.append([who, *(f"{time:,.{0 if time > 20 else 1}f}" for time in times)])
    print_table(rows)

    run(["sh", "-c", "ip link add hub type bridge; ip address add 10.78.0.1/24 dev hub; ip link set hub up"])
    print_table([["Nodes", "Share of the link's bound"], *([str(n), f"{share_of_bound(n):.1%}"] for n in (4, 8))])


if __name__ == "__main__":
    main()
